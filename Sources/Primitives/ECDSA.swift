import CLibcrypto

/// The shapes of ECDSA's input and output on P-256.
package enum ECDSA {
    package static let scalarLength = 32

    /// The 32 bytes that stand for a digest of any length: the leftmost of a longer one, and the same number for a
    /// shorter one.
    package static func fit(digest: RawBytes) -> Bytes {
        if digest.count == scalarLength { return Bytes(digest) }
        let used = digest.prefix(scalarLength)
        var fitted = Bytes(repeating: 0, count: scalarLength)
        fitted.withUnsafeMutableBytes {
            MutableRawBytes(rebasing: $0.suffix(used.count)).copyMemory(from: RawBytes(rebasing: used))
        }
        return fitted
    }

    package static func der(fromRaw signature: Bytes) throws -> Bytes {
        try Libcrypto.call {
            let pair = try Owned(ECDSA_SIG_new(), free: ECDSA_SIG_free)
            let halves = [signature.prefix(scalarLength), signature.suffix(scalarLength)].map {
                BN_bin2bn(Bytes($0), Int32($0.count), nil)
            }
            try Libcrypto.check(ECDSA_SIG_set0(pair.pointer, halves[0], halves[1]), "encode a signature")
            return try Libcrypto.encode { i2d_ECDSA_SIG(pair.pointer, $0) }
        }
    }

    /// r‖s, or nil unless the bytes are strict DER: a SEQUENCE of two non-negative INTEGERs that fit.
    ///
    /// This is on the path of every signature, where libcrypto's decoder would cost three allocations.
    package static func raw(fromDER der: RawBytes) -> Bytes? {
        guard der.count >= 2, der[0] == 0x30, Int(der[1]) == der.count - 2 else { return nil }
        var signature = Bytes(repeating: 0, count: 2 * scalarLength)
        var rest = der.dropFirst(2)
        for half in 1...2 {
            let length = Int(rest.dropFirst().first ?? 0)
            var digits = rest.dropFirst(2).prefix(length)
            guard rest.first == 2, digits.count == length, let first = digits.first, first < 0x80 else { return nil }
            if first == 0 { digits = digits.dropFirst() }
            guard digits.count <= scalarLength, first != 0 || (digits.first ?? 0x80) >= 0x80 else { return nil }
            signature.withUnsafeMutableBytes {
                let end = half * scalarLength
                MutableRawBytes(rebasing: $0[(end - digits.count)..<end]).copyMemory(from: RawBytes(rebasing: digits))
            }
            rest = rest.dropFirst(2 + length)
        }
        return rest.isEmpty ? signature : nil
    }
}
