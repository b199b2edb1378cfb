import Platform

/// The names that a host may have in a hashed known_hosts, from ssh's arguments and configuration. They are only
/// guesses, so this need not read those exactly as ssh does.
package struct HostGuesses {
    private static let optionsWithValue = "BbcDEeFIiJLlmOoPpQRSWw".utf8
    private static let mostNames = 1024
    private static let mostPorts = 16

    package private(set) var knownHostsFiles: [String] = []
    /// What -F and Include name.
    package private(set) var configurationFiles: [String] = []
    private var hosts: [String] = []
    private var ports: [String] = []
    /// HostName lines that build on the name that was given.
    private var templates: [String] = []

    package init() {}

    /// The likeliest first.
    package var names: [String] {
        let expanded = templates.prefix(8).flatMap { template in hosts.prefix(8).map { Self.fill(template, host: $0) } }
        let ports = Self.unique(ports).filter { $0 != "22" }.prefix(Self.mostPorts)
        return Self.unique((hosts + expanded).map { $0.lowercased() }).prefix(Self.mostNames).flatMap { host in
            [host] + ports.map { "[\(host)]:\($0)" }
        }
    }

    package mutating func read(arguments: [String]) {
        var rest = arguments.dropFirst().prefix(64)
        while let word = rest.popFirst() {
            guard word.hasPrefix("-") else {
                read(destination: word)
                continue
            }
            let option = word.utf8.drop { !Self.optionsWithValue.contains($0) }
            guard let letter = option.first, let value = option.count > 1 ? option.dropFirst().text : rest.popFirst()
            else {
                continue
            }
            switch Unicode.Scalar(letter) {
            case "p": ports.append(value)
            case "o": read(line: Bytes(value.utf8)[...])
            case "F": configurationFiles.append(value)
            default: break
            }
        }
    }

    package mutating func read(configuration: Bytes) {
        for line in configuration.split(separator: 0x0A) { read(line: line) }
    }

    /// [ssh://][user@]host[:port]
    private mutating func read(destination: String) {
        let address = destination.split { $0 == "/" || $0 == "@" }.last ?? ""
        let parts = address.split(separator: ":")
        hosts.append(String(parts.count == 2 ? parts[0] : address))
        if parts.count == 2 { ports.append(String(parts[1])) }
    }

    private mutating func read(line: ArraySlice<UInt8>) {
        let words = line.split { $0.isBlank || $0 == UInt8(ascii: "=") || $0 == UInt8(ascii: "\"") }.map(\.text)
        let values = words.dropFirst()
        switch words.first?.lowercased() {
        case "host", "hostname", "hostkeyalias":
            templates += values.filter { $0.contains("%") }
            hosts += values.filter { value in !value.utf8.contains { "*?!%".utf8.contains($0) } }
        case "port": ports += values
        case "include": configurationFiles += values
        case "userknownhostsfile", "globalknownhostsfile": knownHostsFiles += values
        default: break
        }
    }

    private static func fill(_ template: String, host: String) -> String {
        let pieces = template.split(separator: "%", omittingEmptySubsequences: false)
        return pieces.prefix(1).joined()
            + pieces.dropFirst().map { $0.hasPrefix("h") ? host + $0.dropFirst() : "" }.joined()
    }

    private static func unique(_ items: [String]) -> [String] {
        var seen: Set<String> = []
        return items.filter { seen.insert($0).inserted }
    }
}
