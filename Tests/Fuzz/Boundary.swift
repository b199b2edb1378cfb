import Cryptoki
import PKCS11Exports

/// Calls the entry points in the order, and with the arguments, that the input chooses. A pointer is null or good for
/// its stated length, so the sanitizer sees any access beyond it. Token objects are refused: the session is read-only.
final class Boundary {
    private var choices: Choices
    private var blocks: [UnsafeMutableRawPointer] = []
    private var session: CK_SESSION_HANDLE = 0
    private var handles: [CK_OBJECT_HANDLE] = [0, .max]
    private let made = UnsafeMutablePointer<CK_ULONG>.allocate(capacity: 2)
    private static let point = (try? SoftwareKeyPair(generating: .p256).publicKey.rawRepresentation) ?? []
    private static let curve: Bytes = [0x06, 0x08, 0x2A, 0x86, 0x48, 0xCE, 0x3D, 0x03, 0x01, 0x07]
    private static let numbers: [CK_ULONG] = [
        0, 1, 2, 3, 4, 12, 16, 32, 96, 128, 8161, CKK_AES, CKK_HKDF, CKK_ML_DSA, CKM_SHA256, 1 << 63, .max,
    ]

    init(_ choices: Choices) { self.choices = choices }

    deinit { for block in blocks + [UnsafeMutableRawPointer(made)] { block.deallocate() } }

    func run() {
        _ = initialize(nil)
        _ = openSession(0, CKF_SERIAL_SESSION, nil, nil, &session)
        defer { _ = closeSession(session) }
        let yes = attribute(CKA_DERIVE, [1])
        let length = [
            attribute(CKA_VALUE_LEN, withUnsafeBytes(of: CK_ULONG(32)) { Bytes($0) }), attribute(CKA_EXTRACTABLE, [1]),
            yes,
        ]
        keep(
            generateKeyPair(
                session, method(CKM_EC_KEY_PAIR_GEN), place([attribute(CKA_EC_PARAMS, Self.curve)]), 1, place([yes]), 1,
                made, made + 1), 2)
        for type in [CKM_AES_KEY_GEN, CKM_GENERIC_SECRET_KEY_GEN] {
            keep(generateKey(session, method(type), place(length), 3, made))
        }
        while !choices.rest.isEmpty { step() }
    }

    private func step() {
        let handle = choices.pick(handles)
        let other = choices.pick(handles)
        switch choices.byte() % 17 {
        case 0:
            let (start, count) = template()
            keep(createObject(session, start, count, made))
        case 1:
            let (start, count) = template()
            keep(copyObject(session, handle, start, count, made))
        case 2:
            let (start, count) = template()
            _ = choices.pick([getAttributeValue, setAttributeValue])(session, handle, start, count)
        case 3:
            let (start, count) = template()
            _ = (
                findObjectsInit(session, start, count), findObjects(session, made, 1, made + 1),
                findObjectsFinal(session)
            )
        case 4: _ = choices.pick([destroyObject, digestKey, sessionCancel])(session, handle)
        case 5, 6: _ = choices.pick([signInit, verifyInit, encryptInit, decryptInit])(session, mechanism(), handle)
        case 7: _ = digestInit(session, mechanism())
        case 8:
            let (data, count) = input()
            let (room, length) = output()
            _ = choices.pick([sign, digest, encrypt, decrypt, encryptUpdate, decryptUpdate])(
                session, data, count, room, length)
        case 9:
            let (data, count) = input()
            _ = choices.pick([signUpdate, verifyUpdate, digestUpdate, verifyFinal, generateRandom, seedRandom])(
                session, data, count)
        case 10:
            let (room, length) = output()
            _ = choices.pick([signFinal, digestFinal, encryptFinal, decryptFinal])(session, room, length)
        case 11:
            let (data, count) = input()
            let (signature, length) = input()
            _ = verify(session, data, count, signature, length)
        case 12:
            let (start, count) = template()
            keep(
                choices.byte() < 200
                    ? deriveKey(session, mechanism(), handle, start, count, made)
                    : generateKey(session, mechanism(), start, count, made))
        case 13:
            let first = template()
            let second = template()
            keep(generateKeyPair(session, mechanism(), first.0, first.1, second.0, second.1, made, made + 1), 2)
        case 14:
            let (room, length) = output()
            _ = wrapKey(session, mechanism(), handle, other, room, length)
        case 15:
            let (data, length) = input()
            let (start, count) = template()
            keep(unwrapKey(session, mechanism(), handle, data, length, start, count, made))
            keep(decapsulateKey(session, mechanism(), handle, start, count, data, length, made))
        default:
            let (pin, length) = input()
            _ =
                choices.byte() < 128
                ? logout(session) : login(session, choices.pick([CKU_USER, CKU_CONTEXT_SPECIFIC, 9]), pin, length)
        }
    }

    private func keep(_ result: CK_RV, _ count: Int = 1) {
        if result == CKR_OK { handles += UnsafeBufferPointer(start: made, count: count) }
    }

    private func place<Element>(_ elements: [Element]) -> UnsafeMutablePointer<Element> {
        let block = UnsafeMutablePointer<Element>.allocate(capacity: elements.count)
        block.initialize(from: elements, count: elements.count)
        blocks.append(UnsafeMutableRawPointer(block))
        return block
    }

    private func input() -> (BytePointer, CK_ULONG) {
        let number = choices.pick(Self.numbers)
        let bytes: Bytes
        switch choices.byte() % 8 {
        case 0: return (nil, number)
        case 1: bytes = choices.pick([Self.point, [4, 65] + Self.point, Self.curve])
        case 2, 3: bytes = withUnsafeBytes(of: number) { Bytes($0) }
        case 4, 5: bytes = [choices.byte() % 2]
        default: bytes = choices.bytes()
        }
        return (place(bytes), CK_ULONG(bytes.count))
    }

    private func output() -> (BytePointer, NumberPointer) {
        let size = Int(choices.byte())
        return (size == 1 ? nil : place(Bytes(repeating: 0, count: size)), size == 2 ? nil : place([CK_ULONG(size)]))
    }

    private func attribute(_ type: CK_ATTRIBUTE_TYPE, _ value: Bytes) -> CK_ATTRIBUTE {
        CK_ATTRIBUTE(type: type, pValue: place(value), ulValueLen: CK_ULONG(value.count))
    }

    private func template() -> (AttributePointer, CK_ULONG) {
        let attributes = (0..<choices.byte() % 6).map { _ in
            let (value, length) = input()
            return CK_ATTRIBUTE(type: choices.pick(Attribute.all).type, pValue: value, ulValueLen: length)
        }
        return choices.byte() == 255
            ? (nil, choices.pick(Self.numbers)) : (place(attributes), CK_ULONG(attributes.count))
    }

    private func method(_ type: CK_MECHANISM_TYPE) -> MechanismPointer {
        place([CK_MECHANISM(mechanism: type, pParameter: nil, ulParameterLen: 0)])
    }

    private func mechanism() -> MechanismPointer {
        let type = choices.pick(Mechanism.all).type
        func with<Parameter>(_ parameter: Parameter) -> MechanismPointer {
            let length = CK_ULONG(MemoryLayout<Parameter>.size - (choices.byte() == 255 ? 1 : 0))
            return place([CK_MECHANISM(mechanism: type, pParameter: place([parameter]), ulParameterLen: length)])
        }
        let first = input()
        let second = input()
        let number = choices.pick(Self.numbers)
        switch type {
        case CKM_ECDH1_DERIVE, CKM_ECDH1_COFACTOR_DERIVE:
            return with(
                CK_ECDH1_DERIVE_PARAMS(
                    kdf: number, ulSharedDataLen: first.1, pSharedData: first.0, ulPublicDataLen: second.1,
                    pPublicData: second.0))
        case CKM_AES_GCM:
            return with(
                CK_GCM_PARAMS(
                    pIv: first.0, ulIvLen: first.1, ulIvBits: 0, pAAD: second.0, ulAADLen: second.1, ulTagBits: number))
        case CKM_HKDF_DERIVE, CKM_HKDF_DATA:
            return with(
                ENCLAVE_HKDF_PARAMS(
                    bExtract: choices.byte() % 2, bExpand: choices.byte() % 2,
                    prfHashMechanism: choices.pick([CKM_SHA256, CKM_SHA_1, 0]),
                    ulSaltType: number, pSalt: first.0, ulSaltLen: first.1, hSaltKey: choices.pick(handles),
                    pInfo: second.0, ulInfoLen: second.1))
        case CKM_ML_DSA:
            return with(ENCLAVE_SIGN_ADDITIONAL_CONTEXT(hedgeVariant: number, pContext: first.0, ulContextLen: first.1))
        default: return number == 1 ? nil : number == 2 ? with(number) : method(type)
        }
    }
}
