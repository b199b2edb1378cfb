import Platform

/// BIP 173, with no limit on the length, as age has it.
struct Bech32: Equatable {
    private static let alphabet = Bytes("qpzry9x8gf2tvdw0s3jn54khce6mua7l".utf8)
    private static let generator: [UInt32] = [0x3B6A_57B2, 0x2650_8E6D, 0x1EA1_19FA, 0x3D42_33DD, 0x2A14_62B3]
    private static let checksumLength = 6

    /// In lower case.
    let prefix: String
    let data: Bytes

    var text: String {
        let groups = Self.regroup(data, from: 8, to: 5)
        let check = Self.remainder(prefix, groups + Bytes(repeating: 0, count: Self.checksumLength)) ^ 1
        let checksum = (0..<Self.checksumLength).reversed().map { UInt8(check >> (5 * $0) & 31) }
        return "\(prefix)1\((groups + checksum).map { Self.alphabet[Int($0)] }.text)"
    }

    private static func remainder(_ prefix: String, _ groups: Bytes) -> UInt32 {
        let expanded = prefix.utf8.map { $0 >> 5 } + [0] + prefix.utf8.map { $0 & 31 }
        return (expanded + groups).reduce(1) { sum, group in
            generator.enumerated().reduce((sum & 0x1FF_FFFF) << 5 ^ UInt32(group)) { next, term in
                sum >> (25 + term.offset) & 1 == 1 ? next ^ term.element : next
            }
        }
    }

    /// The last group is filled up with zeros.
    private static func regroup(_ groups: Bytes, from width: Int, to newWidth: Int) -> Bytes {
        let bits = groups.flatMap { group in (0..<width).reversed().map { group >> $0 & 1 } }
        return stride(from: 0, to: bits.count, by: newWidth).map { start in
            (start..<start + newWidth).reduce(0) { $0 << 1 | ($1 < bits.count ? bits[$1] : 0) }
        }
    }
}

extension Bech32 {
    /// Nil unless the text is exactly what its contents encode to, in one case.
    init?(parsing given: String) {
        let lower = Bytes(given.lowercased().utf8)
        guard given.utf8.allSatisfy({ (33...126).contains($0) }), [lower.text, given.uppercased()].contains(given),
            let separator = lower.lastIndex(of: UInt8(ascii: "1"))
        else { return nil }
        let groups = lower[(separator + 1)...].dropLast(Self.checksumLength).compactMap(Self.alphabet.firstIndex)
        let bytes = Self.regroup(groups.map(UInt8.init), from: 5, to: 8).prefix(groups.count * 5 / 8)
        self.init(prefix: lower[..<separator].text, data: Bytes(bytes))
        guard text == lower.text else { return nil }
    }
}
