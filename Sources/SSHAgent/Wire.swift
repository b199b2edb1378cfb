import Platform

/// The message numbers of RFC 9987.
enum MessageType: UInt8 {
    case failure = 5
    case success = 6
    case requestIdentities = 11
    case identitiesAnswer = 12
    case signRequest = 13
    case signResponse = 14
    case addIdentity = 17
    case removeIdentity = 18
    case removeAllIdentities = 19
    case addSmartcardKey = 20
    case removeSmartcardKey = 21
    case lock = 22
    case unlock = 23
    case addConstrainedIdentity = 25
    case addConstrainedSmartcardKey = 26
    case `extension` = 27
    case extensionFailure = 28
    case extensionResponse = 29

    func message(_ body: Bytes = []) -> Bytes { [rawValue] + body }
}

/// Reads the types of RFC 4251, section 5.
struct WireReader {
    struct Malformed: Error {}

    private(set) var rest: ArraySlice<UInt8>

    init(_ bytes: Bytes) { rest = bytes[...] }

    mutating func take(_ count: Int) throws -> ArraySlice<UInt8> {
        guard count <= rest.count else { throw Malformed() }
        defer { rest = rest.dropFirst(count) }
        return rest.prefix(count)
    }

    mutating func number<Number: FixedWidthInteger & UnsignedInteger>(_ type: Number.Type) throws -> Number {
        try take(Number.bitWidth / 8).reduce(0) { $0 << 8 | Number($1) }
    }

    mutating func flag() throws -> Bool { try number(UInt8.self) != 0 }

    mutating func string() throws -> Bytes { Bytes(try take(Int(number(UInt32.self)))) }

    /// Text that is not UTF-8 is refused, since two such names could read as one.
    mutating func text() throws -> String {
        let bytes = try string()
        let text = bytes.text
        guard text.utf8.elementsEqual(bytes) else { throw Malformed() }
        return text
    }

    /// The big-endian digits of an mpint that is not negative.
    mutating func magnitude() throws -> Bytes {
        let digits = try string()
        guard (digits.first ?? 0) < 0x80 else { throw Malformed() }
        return Bytes(digits.drop { $0 == 0 })
    }

    func end() throws { if !rest.isEmpty { throw Malformed() } }
}

extension [UInt8] {
    /// The contents of an mpint for these big-endian digits.
    init(mpint digits: ArraySlice<UInt8>) {
        let significant = digits.drop { $0 == 0 }
        self = ((significant.first ?? 0) >= 0x80 ? [0] : []) + significant
    }
}
