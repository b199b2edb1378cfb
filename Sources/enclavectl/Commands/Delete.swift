extension Command {
    static let delete = Command(
        name: "delete", summary: "Destroy a key", operands: [.name], options: [.yes],
        details: "Its public key and certificates go with it. Running programs cannot use it again."
    ) { call in
        let key = try call.key()
        try call.confirm("The key \(key.name.quoted) will be destroyed, and cannot be brought back.", word: "yes")
        try call.login(to: key.token).delete(key)
        return Report(json: ["deleted": .object(key.json)], advice: "Deleted \(key.name.quoted).")
    }
}
