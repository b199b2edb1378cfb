/// A path is bytes, and a String holds only Unicode. Each byte that is not UTF-8 is therefore carried as one of the last
/// 256 private-use characters, and so are the bytes of those characters themselves. Nothing is lost either way.
extension String {
    fileprivate static let carriers: ClosedRange<UInt32> = 0x10FE00...0x10FEFF

    package init(pathBytes: Bytes) {
        guard pathBytes.contains(where: { $0 > 0x7F }) else {
            self = pathBytes.text
            return
        }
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

    package var pathBytes: Bytes {
        isUTF8Path ? Bytes(utf8) : unicodeScalars.flatMap { $0.carriedByte.map { [$0] } ?? Bytes($0.utf8) }
    }

    package init(cPath: UnsafePointer<CChar>) {
        self.init(pathBytes: Bytes(RawBytes(start: cPath, count: strlen(cPath))))
    }

    package var isUTF8Path: Bool { !unicodeScalars.contains { $0.carriedByte != nil } }

    /// The path for a system call.
    package var cPath: [CChar] { pathBytes.map(CChar.init(truncatingIfNeeded:)) + [0] }
}

extension Unicode.Scalar {
    /// The byte of a path that this character stands for, if any.
    var carriedByte: UInt8? { String.carriers.contains(value) ? UInt8(truncatingIfNeeded: value) : nil }
}
