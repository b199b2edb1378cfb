import Formats
import Platform
import Primitives

/// The contents of known_hosts files, searched by key. sshd(8) gives their form.
package struct KnownHosts {
    private struct Entry {
        let marker: String?
        let names: [String]
    }

    private let files: [Bytes]

    package init(files: [Bytes]) { self.files = files }

    /// A name that the files confirm for this key. `guesses` are tried against hashed names, and preferred.
    package func name(of blob: Bytes, guesses: () -> [String]) -> String? {
        guard let key = try? SSHKey(blob) else { return nil }
        let own = entries(for: key.plainBlob)
        guard !own.contains(where: { $0.marker == "@revoked" }) else { return nil }
        // A pattern would confirm whatever the caller claimed, so only whole names count.
        let names = (certifiedNames(of: key) + own.filter { $0.marker == nil }.flatMap(\.names)).filter { name in
            !name.utf8.contains { "*?!".utf8.contains($0) }
        }
        guard !names.isEmpty else { return nil }
        let plain = names.filter { !$0.hasPrefix("|") }
        if names.count == 1, let only = plain.first { return only }
        return guesses().first { guess in names.contains { Self.isSame($0, as: guess) } } ?? plain.first
    }

    /// The principals of a valid host certificate that its authority is trusted for.
    private func certifiedNames(of key: SSHKey) -> [String] {
        let now = UInt64(clamping: Host.unixTime)
        guard let certificate = key.certificate, let endorsement = key.endorsement, certificate.isForHost,
            certificate.validAfter <= now, now < certificate.validBefore
        else { return [] }
        let trust = entries(for: certificate.authority)
        guard !trust.isEmpty, !trust.contains(where: { $0.marker == "@revoked" }),
            (try? SSHKey(certificate.authority))?.hasSigned(endorsement.data, signature: endorsement.signature) == true
        else { return [] }
        return certificate.principals.prefix(256).filter { principal in
            !principal.hasPrefix("|")
                && trust.contains { $0.marker == "@cert-authority" && Self.matches(principal, patterns: $0.names) }
        }
    }

    private func entries(for blob: Bytes) -> [Entry] {
        let encoded = Bytes(Base64.encode(blob).utf8)
        return files.flatMap { Self.lines(of: $0, holding: encoded) }.compactMap { line in
            var words = line.split(whereSeparator: \.isBlank)[...]
            let marker = words.first?.first == UInt8(ascii: "@") ? words.popFirst()?.text : nil
            guard let names = words.first, names.first != UInt8(ascii: "#"),
                words.dropFirst(2).first?.elementsEqual(encoded) == true
            else { return nil }
            return Entry(marker: marker, names: names.split(separator: UInt8(ascii: ",")).map(\.text))
        }
    }

    /// A file may have thousands of lines, and is searched at each login.
    private static func lines(of file: Bytes, holding text: Bytes) -> [ArraySlice<UInt8>] {
        var lines: [ArraySlice<UInt8>] = []
        var start = 0
        file.withUnsafeBytes { whole in
            while let base = whole.baseAddress, start < whole.count {
                let end =
                    memchr(base + start, 0x0A, whole.count - start).map { UnsafeRawPointer($0) - base } ?? whole.count
                if holds(RawBytes(rebasing: whole[start..<end]), text) { lines.append(file[start..<end]) }
                start = end + 1
            }
        }
        return lines
    }

    /// The text begins a word, so only the places after a blank are compared.
    private static func holds(_ line: RawBytes, _ text: Bytes) -> Bool {
        guard let base = line.baseAddress, line.count > text.count else { return false }
        return (1...(line.count - text.count)).contains {
            line[$0 - 1] <= 0x20 && memcmp(base + $0, text, text.count) == 0
        }
    }

    private static func matches(_ name: String, patterns: [String]) -> Bool {
        let fits = { (pattern: String) in
            pattern.hasPrefix("|")
                ? isSame(pattern, as: name) : fnmatch(pattern.lowercased().escaping("[]\\"), name.lowercased(), 0) == 0
        }
        return patterns.contains(where: fits)
            && !patterns.contains { $0.hasPrefix("!") && fits(String($0.dropFirst())) }
    }

    /// A hashed name is |1|salt|HMAC-SHA1.
    private static func isSame(_ entry: String, as name: String) -> Bool {
        guard entry.hasPrefix("|1|") else { return entry.lowercased() == name }
        let parts = entry.utf8.dropFirst(3).split(separator: UInt8(ascii: "|")).compactMap(Base64.decode)
        guard parts.count == 2 else { return false }
        return (try? Hash.sha1.authenticate(Bytes(name.utf8), key: SecretBytes(copying: parts[0]))) == parts[1]
    }
}
