/// A path is bytes, and a String holds only Unicode. Each byte that is not UTF-8 is therefore carried as one of the last
/// 256 private-use characters, and so are the bytes of those characters themselves. Nothing is lost either way.
extension String {
    private static let carriers: ClosedRange<UInt32> = 0x10FE00...0x10FEFF

    init(pathBytes: Bytes) {
        var scalars = String.UnicodeScalarView()
        var rest = pathBytes[...]
        while let byte = rest.first {
            let scalar = rest.prefix(4).text.unicodeScalars.first ?? "\0"
            if rest.starts(with: scalar.utf8), !Self.carriers.contains(scalar.value) {
                scalars.append(scalar)
                rest = rest.dropFirst(scalar.utf8.count)
            } else {
                scalars.append(Unicode.Scalar(Self.carriers.lowerBound + UInt32(byte)) ?? "?")
                rest = rest.dropFirst()
            }
        }
        self.init(scalars)
    }

    var pathBytes: Bytes { unicodeScalars.flatMap { Self.carriedByte(in: $0).map { [$0] } ?? Bytes($0.utf8) } }

    /// For a message, with each stray byte spelled out.
    var shownPath: String {
        unicodeScalars.map { scalar in Self.carriedByte(in: scalar).map { "<\([$0].hex)>" } ?? String(scalar) }.joined()
    }

    /// One word for bash or zsh.
    var shellPath: String {
        shownPath == self ? shellWord : "$'\(pathBytes.map { "\\x\([$0].hex)" }.joined())'"
    }

    /// The path for a system call.
    var cPath: [CChar] { pathBytes.map(CChar.init(truncatingIfNeeded:)) + [0] }

    private static func carriedByte(in scalar: Unicode.Scalar) -> UInt8? {
        carriers.contains(scalar.value) ? UInt8(truncatingIfNeeded: scalar.value) : nil
    }
}
