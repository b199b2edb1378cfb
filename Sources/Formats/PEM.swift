/// One block of RFC 7468.
package struct PEM {
    package let label: String
    package let der: Bytes

    package init(label: String, der: Bytes) {
        self.label = label
        self.der = der
    }

    /// The block, ending in a line feed.
    package var text: String {
        let digits = Bytes(Base64.encode(der).utf8)
        let lines = stride(from: 0, to: digits.count, by: 64).map { digits[$0...].prefix(64).text + "\n" }
        return "-----BEGIN \(label)-----\n\(lines.joined())-----END \(label)-----\n"
    }

    /// Every block in the text. Line ends do not matter, since pasting often loses them.
    package static func blocks(in text: SavedText) throws -> [PEM] {
        let pieces = text.bytes.split(separator: UInt8(ascii: "-"))
        return try pieces.indices.compactMap { index in
            let heading = pieces[index].prefix(80).text.uppercased()
            guard heading.hasPrefix("BEGIN ") else { return nil }
            let label = String(heading.dropFirst(6))
            if label.hasSuffix("PRIVATE KEY") { return PEM(label: label, der: []) }
            guard index + 2 < pieces.count, pieces[index + 2].prefix(80).text.uppercased() == "END \(label)",
                let der = Base64.decode(pieces[index + 1].filter { !$0.isBlank })
            else { throw EnclaveError(.invalidInput, "Its PEM block \(label.quoted) is cut short or damaged.") }
            return PEM(label: label, der: der)
        }
    }
}
