import Keystore

let store = try TokenStore()
let token = try store.createToken(label: "example", pin: PIN("123456"), soPIN: PIN("recovery code"))
let login = try token.login(pin: PIN("123456"))
defer { login.logout() }

let key = try login.generateKey(named: "laptop")
let publicKey = try key.publicKey()
print(try publicKey.pemRepresentation(), terminator: "")

let message = Array("Hello".utf8)
print("Signature valid:", try publicKey.isValidSignature(login.sign(message, with: key), for: message))
print("Opened:", String(decoding: try login.open(publicKey.seal(message), with: key), as: UTF8.self))

do {
    _ = try token.login(pin: PIN("654321"))
} catch let error as EnclaveError where error.reason == .pinIncorrect {
    print(error)
}
