import Enclaves
import Keystore
import Platform
import Primitives

/// What `list` and `doctor --repair` read from a damaged database. An input is a list of edits to a sound one, each an
/// offset of two bytes and a new value.
func damagedStoreTarget() throws -> Target {
    var settings = Settings()
    let home = try settings.home() + "-damaged"
    settings.environment["ENCLAVE_PKCS11_HOME"] = home
    try Paths.remove(home)
    let keystore = try TokenStore(settings: settings)
    let user = try keystore.createToken(label: "fuzz", pin: nil, soPIN: PIN("recovery-code")).login(pin: nil)
    for name in ["first", "second"] { try user.generateKey(named: name) }
    let database = try File("\(home)/tokens.db", O_RDWR)
    let sound = try database.read(upTo: database.status().size, at: 0)
    precondition(sound.count <= 1 << 16, "An offset must reach every byte.")
    // Otherwise no edit would reach the code that reads rows.
    let keys = try keystore.readableKeys()
    precondition(keys.count == 2)

    // A page starts with its type and the offsets of its cells, and is filled from its end.
    let offsets = stride(from: 0, to: sound.count, by: 4096).flatMap { page in [0, 4, 9, 4000].map { page + $0 } }
    return Target(seeds: offsets.map { [UInt8($0 / 256), UInt8($0 % 256), 0xFF] }) { input in
        var damaged = sound
        var edits = Choices(rest: input[...])
        while !edits.rest.isEmpty {
            let offset = Int(edits.byte()) << 8 | Int(edits.byte())
            damaged[offset % sound.count] = edits.byte()
        }
        try database.write(damaged, at: 0)
        for key in try keystore.readableKeys() { _ = try? key.publicKey() }
    }
}
