import Foundation
import Keystore

let token = try TokenStore().createToken(label: "example", pin: PIN("123456"), soPIN: PIN("recovery code"))
let login = try token.login(pin: PIN("123456"))

let signer = try EnclaveKit.P256.Signing.PrivateKey(generating: "signer", in: login)
let signature = try signer.signature(for: "Hello".utf8)
print("Signature valid:", signer.publicKey.isValidSignature(signature, for: "Hello".utf8))

let laptop = try EnclaveKit.P256.KeyAgreement.PrivateKey(generating: "laptop", in: login)
let phone = try EnclaveKit.P256.KeyAgreement.PrivateKey(generating: "phone", in: login)
let keys = try [(laptop, phone), (phone, laptop)].map { own, peer in
    try own.sharedSecretFromKeyAgreement(with: peer.publicKey)
        .hkdfDerivedSymmetricKey(using: .sha256, salt: Data(), sharedInfo: "notes".utf8, outputByteCount: 32)
}
let box = try EnclaveKit.AES.GCM.seal(Data("Hello".utf8), using: keys[0])
print("Opened:", String(decoding: try EnclaveKit.AES.GCM.open(box, using: keys[1]), as: UTF8.self))
print(try laptop.publicKey.pemRepresentation, terminator: "")
