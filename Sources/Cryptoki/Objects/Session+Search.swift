/// A match that has yet to be handed over. A stored object gets its handle only then.
enum Match {
    case handle(CK_OBJECT_HANDLE)
    case stored(number: Int64, uniqueID: Bytes, isPrivate: Bool)
}

extension Session {
    package func startSearch(_ template: Template) throws {
        guard search == nil else { throw Failure(CKR_OPERATION_ACTIVE, "A search is active. Call C_FindObjectsFinal.") }
        let wanted = try? template.number(CKA_CLASS)
        // Profiles describe the token. A client that lists everything does not expect them among its objects.
        let inMemory = try wanted == CKO_PROFILE ? slot.profiles() : slot.sessionObjects()
        let matching = inMemory.filter { (try? slot.resolve($0))?.view.matches(template) == true }
        let kind = wanted.flatMap(ObjectKind.init(code:))
        search =
            try (wanted != nil && kind == nil ? [] : storedMatches(template, kind: kind))[...]
            + matching.map(Match.handle)
    }

    package func continueSearch(
        into start: UnsafeMutablePointer<CK_OBJECT_HANDLE>?, capacity: CK_ULONG, count: Destination<CK_ULONG>
    ) throws {
        guard search != nil else { throw Self.noSearch }
        guard let start else { throw Failure(CKR_ARGUMENTS_BAD, "The pointer for the handles is null.") }
        var found = 0
        while found < capacity, let match = search?.popFirst() {
            guard let handle = slot.handle(for: match) else { continue }
            start[found] = handle
            found += 1
        }
        count.value = CK_ULONG(found)
    }

    package func endSearch() throws { guard search.take() != nil else { throw Self.noSearch } }

    private static var noSearch: Failure {
        Failure(CKR_OPERATION_NOT_INITIALIZED, "No search is active. Call C_FindObjectsInit.")
    }

    private func storedMatches(_ template: Template, kind: ObjectKind?) throws -> [Match] {
        let query = ObjectQuery(
            kind: kind, label: template[CKA_LABEL].map { Bytes($0) }, id: template[CKA_ID].map { Bytes($0) })
        let (showsPrivate, readsSecrets) = (
            slot.showsPrivateObjects, template[CKA_VALUE] ?? template[CKA_CHECK_VALUE] != nil
        )
        var (matches, sealed): ([Match], [ObjectRecord]) = ([], [])
        func consider(_ record: ObjectRecord) {
            guard let number = record.number,
                ObjectView(record: record, isToken: true, slot: slot).matches(template)
            else { return }
            matches.append(
                .stored(number: number, uniqueID: record.uniqueID, isPrivate: record.flags.contains(.isPrivate)))
        }
        try slot.token.visitObjects(query) { record in
            guard showsPrivate || !record.flags.contains(.isPrivate) else { return }
            // Unsealing may have to log in, which cannot happen while the store is being read.
            if readsSecrets, record.hasSecret { sealed.append(record) } else { consider(record) }
        }
        sealed.forEach(consider)
        return matches
    }
}
