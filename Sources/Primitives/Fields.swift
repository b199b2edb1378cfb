/// A list of byte strings, each after its length in four bytes, big-endian. It is the "string" of RFC 4251, and the
/// framing of all that the store authenticates, since no two lists have the same encoding.
package enum Fields {
    package static func join(_ fields: [Bytes]) -> Bytes {
        var joined = Bytes()
        for field in fields {
            joined += Bytes(bigEndian: UInt32(clamping: field.count))
            joined += field
        }
        return joined
    }

    /// Nil unless the bytes are whole fields. The TPM's lengths take two bytes.
    package static func split(_ bytes: Bytes, lengthBytes: Int = 4) -> [Bytes]? {
        var fields: [Bytes] = []
        var rest = bytes[...]
        while !rest.isEmpty {
            let length = rest.prefix(lengthBytes).reduce(0) { $0 << 8 | Int($1) }
            guard rest.count - lengthBytes >= length else { return nil }
            fields.append(Bytes(rest.dropFirst(lengthBytes).prefix(length)))
            rest = rest.dropFirst(lengthBytes + length)
        }
        return fields
    }
}
