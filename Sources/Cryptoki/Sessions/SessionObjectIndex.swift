/// Session objects by label, id and class, so that a search need not look at them all.
struct SessionObjectIndex {
    private enum Term: Hashable {
        case label(Bytes)
        case id(Bytes)
        case kind(ObjectKind)
    }

    private var handles: [Term: Set<CK_OBJECT_HANDLE>] = [:]
    private var filed: [CK_OBJECT_HANDLE: ObjectQuery] = [:]

    var count: Int { filed.count }

    /// In order of creation. They include every object that matches.
    func candidates(for query: ObjectQuery) -> [CK_OBJECT_HANDLE] {
        let fewest = Self.terms(of: query).map { handles[$0] ?? [] }.min { $0.count < $1.count }
        return fewest?.sorted() ?? filed.keys.sorted()
    }

    mutating func file(_ handle: CK_OBJECT_HANDLE, as record: ObjectRecord) {
        remove(handle)
        let names = ObjectQuery(kind: record.kind, label: record.label, id: record.id)
        filed[handle] = names
        for term in Self.terms(of: names) { handles[term, default: []].insert(handle) }
    }

    mutating func remove(_ handle: CK_OBJECT_HANDLE) {
        for term in filed.removeValue(forKey: handle).map(Self.terms) ?? [] {
            handles[term]?.remove(handle)
            if handles[term]?.isEmpty == true { handles[term] = nil }
        }
    }

    /// Most session keys have no label and no id, so empty ones would narrow nothing.
    private static func terms(of query: ObjectQuery) -> [Term] {
        var terms = query.kind.map { [Term.kind($0)] } ?? []
        if let label = query.label, !label.isEmpty { terms.append(.label(label)) }
        if let id = query.id, !id.isEmpty { terms.append(.id(id)) }
        return terms
    }
}
