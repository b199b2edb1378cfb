import Platform

/// A time as a person gives it.
enum Moment {
    private static let units: [Character: Int] = ["s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800]

    /// Unix seconds, from an age such as 12h, a date, or an RFC 3339 time. With no zone, it is in UTC.
    static func parse(_ text: String) throws -> Int {
        if let unit = text.last.flatMap({ units[$0] }), let count = UInt32(text.dropLast()) {
            return Host.unixTime - Int(count) * unit
        }
        guard let time = absolute(Bytes(text.uppercased().utf8)) else {
            throw UsageError(
                "\(text.quoted) is not a time. Give an age such as 12h, a date such as 2030-01-31, or 2030-01-31T09:00:00Z."
            )
        }
        return time
    }

    private static func absolute(_ text: Bytes) -> Int? {
        let clock = text.dropFirst(11).prefix { $0 == UInt8(ascii: ":") || isDigit($0) }
        guard text.count == 10 || (!clock.isEmpty && "T ".utf8.contains(text[10])) else { return nil }
        let midnight = Bytes("00:00:00".utf8)
        let whole = Bytes(text.prefix(10)) + [UInt8(ascii: "T")] + clock + midnight.dropFirst(clock.count)
        let numbers = whole.split { !isDigit($0) }.compactMap { Int16($0.text) }.map(Int32.init)
        guard numbers.count == 6, let offset = zone(text.dropFirst(11 + clock.count)) else { return nil }
        var parts = tm()
        parts.tm_year = numbers[0] - 1900
        parts.tm_mon = numbers[1] - 1
        parts.tm_mday = numbers[2]
        parts.tm_hour = numbers[3]
        parts.tm_min = numbers[4]
        parts.tm_sec = numbers[5]
        let time = Int(timegm(&parts))
        // timegm takes the 31st of February too.
        return Host.format(unixTime: time, as: "%Y-%m-%dT%H:%M:%S") == whole.text ? time - offset : nil
    }

    /// Seconds east of UTC. A fraction of a second before it is passed over.
    private static func zone(_ given: ArraySlice<UInt8>) -> Int? {
        let text = given.first == UInt8(ascii: ".") ? given.dropFirst().drop(while: isDigit) : given
        if text.isEmpty || text.text == "Z" { return 0 }
        let numbers = text.dropFirst().split(separator: UInt8(ascii: ":")).compactMap { UInt8($0.text) }.map(Int.init)
        guard text.count == 6, numbers.count == 2, let sign = ["+": 1, "-": -1][text.prefix(1).text] else { return nil }
        return sign * (numbers[0] * 3600 + numbers[1] * 60)
    }

    private static func isDigit(_ byte: UInt8) -> Bool { (0x30...0x39).contains(byte) }
}
