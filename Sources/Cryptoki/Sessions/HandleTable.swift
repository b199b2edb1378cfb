/// The objects of one token that this process has handles for.
struct HandleTable {
    private var objects: [CK_OBJECT_HANDLE: Object] = [:]
    /// By unique id, so that each search gives a stored object the same handle.
    private var stored: [Bytes: CK_OBJECT_HANDLE] = [:]
    private var owned: [CK_SESSION_HANDLE: Set<CK_OBJECT_HANDLE>] = [:]
    var sessionObjects = SessionObjectIndex()

    subscript(handle: CK_OBJECT_HANDLE) -> Object? { objects[handle] }

    var storedObjects: [CK_OBJECT_HANDLE] { stored.values.sorted() }

    mutating func add(_ object: Object) -> CK_OBJECT_HANDLE {
        if object.owner == nil, let known = stored[object.live.uniqueID] { return known }
        let handle = Handles.next()
        objects[handle] = object
        if let owner = object.owner {
            owned[owner, default: []].insert(handle)
        } else {
            stored[object.live.uniqueID] = handle
        }
        return handle
    }

    mutating func remove(_ handle: CK_OBJECT_HANDLE) {
        guard let object = objects.removeValue(forKey: handle) else { return }
        guard let owner = object.owner else {
            stored[object.live.uniqueID] = nil
            return
        }
        owned[owner]?.remove(handle)
        sessionObjects.remove(handle)
    }

    /// Returns the session's objects, which the caller must discard.
    mutating func removeObjects(of session: CK_SESSION_HANDLE) -> [Object] {
        let handles = owned.removeValue(forKey: session) ?? []
        for handle in handles { sessionObjects.remove(handle) }
        return handles.compactMap { objects.removeValue(forKey: $0) }
    }

    /// Returns those that were session objects, which the caller must discard.
    mutating func removePrivateObjects() -> [Object] {
        let ended = objects.filter(\.value.isPrivate)
        for handle in ended.keys { remove(handle) }
        return ended.values.filter { $0.owner != nil }
    }
}
