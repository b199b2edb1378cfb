import Formats
import Platform

/// The unit of an age header, and of the plugin protocol: a line of words, and a body in base64.
package struct Stanza: Equatable {
    private static let columns = 64

    package let words: [String]
    package let body: Bytes

    package init(_ words: [String], body: Bytes = []) {
        self.words = words
        self.body = body
    }

    /// `nextLine` gives each line without its end.
    package init(reading nextLine: () throws -> Bytes) throws {
        let head = try nextLine()
        let words = head.dropFirst(3).split(separator: 0x20, omittingEmptySubsequences: false)
        guard head.starts(with: "-> ".utf8),
            words.allSatisfy({ !$0.isEmpty && $0.allSatisfy { (33...126).contains($0) } })
        else { throw Self.malformed }
        var encoded = Bytes()
        while true {
            let line = try nextLine()
            guard line.count <= Self.columns else { throw Self.malformed }
            encoded += line
            if line.count < Self.columns { break }
        }
        guard let body = Self.decode(encoded.text) else { throw Self.malformed }
        self.init(words.map(\.text), body: body)
    }

    package var bytes: Bytes {
        let encoded = Bytes(Self.encode(body).utf8)
        // The last line is always short, and so may be empty.
        let lines = stride(from: 0, through: encoded.count, by: Self.columns).map {
            encoded.dropFirst($0).prefix(Self.columns) + [0x0A]
        }
        return Bytes("-> \(words.joined(separator: " "))\n".utf8) + lines.joined()
    }

    static func encode(_ bytes: Bytes) -> String { String(Base64.encode(bytes).prefix { $0 != "=" }) }

    /// Nil unless the text is canonical, with no padding.
    static func decode(_ text: String) -> Bytes? { Base64.decode(text.utf8).flatMap { encode($0) == text ? $0 : nil } }

    private static let malformed = EnclaveError(
        .invalidInput, "The input is not age's plugin protocol. Run `age`, which starts the plugin itself.")
}
