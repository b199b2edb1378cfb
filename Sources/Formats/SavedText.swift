/// A text file as an editor, a shell or a mail program may have saved it.
package struct SavedText {
    /// UTF-8 with no byte order mark, with line feeds, and with plain blanks and hyphens for fancy ones.
    package let bytes: Bytes

    package init(_ file: Bytes) {
        var utf8 = Bytes()
        file.withUnsafeBytes { Self.transcode($0) { utf8.append($0) } }
        var scalars = String.UnicodeScalarView()
        for scalar in utf8.text.unicodeScalars {
            switch scalar.value {
            case 0xFEFF, 0x200B, 0x1A: continue  // byte order mark, zero-width space, DOS end of file
            case 0x0D, 0x85, 0x2028, 0x2029: scalars.append("\n")
            case 0x2010...0x2015, 0x2212: scalars.append("-")  // what a word processor makes of hyphens
            default: scalars.append(scalar.value > 0x7F && scalar.properties.isWhitespace ? " " : scalar)
            }
        }
        bytes = Bytes(String(scalars).utf8)
    }

    /// The file itself, unless it is what the command prints with --json: then the first of these members that it has.
    package static func content(of file: Bytes, inMembers names: [String]) -> Bytes {
        let text = SavedText(file).lines.filter { !$0.starts(with: "//".utf8) }.joined(separator: [0x0A])
        guard let json = JSON(parsing: Bytes(text)) else { return file }
        return names.lazy.compactMap { json[$0]?.string }.first.map { Bytes($0.utf8) } ?? file
    }

    /// The lines that are neither empty, nor comments, nor the fences of Markdown.
    package var lines: [Bytes] {
        bytes.split(separator: 0x0A).map { Bytes($0.drop(while: \.isBlank)) }
            .filter { ($0.first ?? 0x23) != 0x23 && !$0.starts(with: "```".utf8) }
    }

    /// The content with no blanks and no comment lines.
    package var compact: Bytes { lines.joined().filter { !$0.isBlank } }

    /// What the text would mean as hex and as base64. Some texts are both.
    package var readings: [Bytes] {
        let compact = compact
        let digits = compact.starts(with: "0x".utf8) || compact.starts(with: "0X".utf8) ? compact[2...] : compact[...]
        return [Bytes(hex: digits.filter { $0 != UInt8(ascii: ":") }), Base64.decode(compact)].compactMap { $0 }
    }

    /// The one line of a file that holds a secret, with its blanks kept. Nil if there are several lines, or none.
    package static func secretLine(_ file: SecretBytes) throws -> SecretBytes? {
        let utf8 = try SecretBytes(count: 3 * file.count)
        return try utf8.withUnsafeMutableBytes { room in
            var length = 0
            file.withUnsafeBytes {
                transcode($0) { byte in
                    room[length] = byte
                    length += 1
                }
            }
            let text = room.prefix(length).dropFirst(room.starts(with: "\u{FEFF}".utf8) ? 3 : 0)
            let lines = text.split { $0 == 0x0A || $0 == 0x0D || $0 == 0x1A }.filter { !$0.allSatisfy(\.isBlank) }
            guard lines.count == 1, !text.contains(0) else { return nil }
            return try SecretBytes(copying: RawBytes(rebasing: lines[0]))
        }
    }

    /// Windows PowerShell's `>` writes UTF-16. With no mark, the zero bytes of the first character show the encoding.
    private static func transcode(_ file: RawBytes, into emit: (UInt8) -> Void) {
        func convert<Codec: Unicode.Encoding>(_ codec: Codec.Type, isBigEndian: Bool) {
            let size = MemoryLayout<Codec.CodeUnit>.size
            let units = stride(from: 0, through: file.count - size, by: size).lazy.map { offset in
                let unit = file[offset..<offset + size].reduce(Codec.CodeUnit.zero) { $0 << 8 | Codec.CodeUnit($1) }
                return isBigEndian ? unit : unit.byteSwapped
            }
            _ = Swift.transcode(units.makeIterator(), from: codec, to: UTF8.self, stoppingOnError: false, into: emit)
        }
        let zeros = file.prefix(4).map { $0 == 0 }
        if file.starts(with: [0xFF, 0xFE, 0, 0]) || zeros == [false, true, true, true] {
            convert(UTF32.self, isBigEndian: false)
        } else if zeros.starts(with: [true, true]) {
            convert(UTF32.self, isBigEndian: true)
        } else if file.starts(with: [0xFF, 0xFE]) || zeros == [false, true, false, true] {
            convert(UTF16.self, isBigEndian: false)
        } else if file.starts(with: [0xFE, 0xFF]) || zeros == [true, false, true, false] {
            convert(UTF16.self, isBigEndian: true)
        } else {
            file.forEach(emit)
        }
    }
}
