/// What `list` prints.
struct Listing {
    typealias Entry = (key: Key, health: KeyHealth?)

    private let entries: [Entry]

    init(_ entries: [Entry]) { self.entries = entries }

    func report() throws -> Report {
        let members = entries.map { JSON.object($0.key.json.merging($0.health?.json ?? [:]) { $1 }) }
        guard !entries.isEmpty else {
            return Report(
                json: ["keys": .array([])], advice: "There are no keys yet. Make one: enclavectl generate NAME")
        }
        let heading = ["NAME", "TOKEN", "ALGORITHM", "POLICY"] + (entries[0].health == nil ? [] : ["STATE"])
        let rows = entries.map { key, health in
            [key.shownName, key.token.label.printable, key.shownAlgorithm, key.shownPolicy]
                + (health.map { [$0.text] } ?? [])
        }
        return Report(Report.table([heading] + rows), json: ["keys": .array(members)])
    }
}

extension Key {
    var shownName: String { name.isEmpty ? uri : name.printable }

    fileprivate var shownAlgorithm: String { (try? publicKey())?.algorithm.rawValue ?? "unknown" }

    fileprivate var shownPolicy: String { policy.rawValue + (reuseSeconds > 0 ? " (\(reuseSeconds) s)" : "") }
}
