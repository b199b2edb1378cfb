#if os(Linux)
import CTSS2
import Primitives

/// The public areas of the objects that we have a TPM make. Changing `storageRoot` would strand every stored key.
enum TPMTemplates {
    private static let (fixedTPM, fixedParent, sensitiveDataOrigin): (UInt32, UInt32, UInt32) = (0x2, 0x10, 0x20)
    private static let (userWithAuth, adminWithPolicy, noDA): (UInt32, UInt32, UInt32) = (0x40, 0x80, 0x400)
    private static let (restricted, decrypt, sign): (UInt32, UInt32, UInt32) = (0x1_0000, 0x2_0000, 0x4_0000)
    private static let madeInside = fixedTPM | fixedParent | sensitiveDataOrigin

    /// PolicySecret(TPM_RH_ENDORSEMENT), from the TCG EK Credential Profile.
    private static let endorsementPolicy =
        Bytes(hex: "837197674484b3f81a90cc8d46a5d724fd52d76e06520b64f2a1da1b331469aa".utf8) ?? []

    static var storageRoot: TPM2B_PUBLIC {
        var area = curveKey(madeInside | userWithAuth | noDA | restricted | decrypt)
        area.publicArea.parameters.eccDetail.symmetric = aes128
        return area
    }

    /// Its credential is random, so guessing needs no limit. With a policy, the credential alone does not serve.
    static func key(policy: Bytes?) throws -> TPM2B_PUBLIC {
        var area = curveKey(madeInside | noDA | sign | decrypt | (policy == nil ? userWithAuth : 0))
        area.publicArea.authPolicy = try TPM2B_DIGEST(policy ?? [])
        return area
    }

    static func sealedData(isGuessable: Bool) -> TPM2B_PUBLIC {
        var area = object(TPM2_ALG_KEYEDHASH, fixedTPM | fixedParent | userWithAuth | (isGuessable ? 0 : noDA))
        area.publicArea.parameters.keyedHashDetail.scheme.scheme = TPM2_ALG_NULL
        return area
    }

    /// Restricted, so that it signs only what the TPM itself has written.
    static var attestationKey: TPM2B_PUBLIC {
        var area = curveKey(madeInside | userWithAuth | noDA | restricted | sign)
        area.publicArea.parameters.eccDetail.scheme.scheme = TPM2_ALG_ECDSA
        area.publicArea.parameters.eccDetail.scheme.details.ecdsa.hashAlg = TPM2_ALG_SHA256
        return area
    }

    /// Templates L-1 (RSA 2048) and L-2 (P-256) of the TCG EK Credential Profile.
    static func endorsementKey(isRSA: Bool) throws -> TPM2B_PUBLIC {
        let attributes = madeInside | adminWithPolicy | restricted | decrypt
        var area = isRSA ? object(TPM2_ALG_RSA, attributes) : curveKey(attributes)
        area.publicArea.authPolicy = try TPM2B_DIGEST(endorsementPolicy)
        if isRSA {
            area.publicArea.parameters.rsaDetail.symmetric = aes128
            area.publicArea.parameters.rsaDetail.scheme.scheme = TPM2_ALG_NULL
            area.publicArea.parameters.rsaDetail.keyBits = 2048
            area.publicArea.unique.rsa.size = 256
        } else {
            area.publicArea.parameters.eccDetail.symmetric = aes128
            area.publicArea.unique.ecc.x.size = 32
            area.publicArea.unique.ecc.y.size = 32
        }
        return area
    }

    static func selection(pcrs: UInt32) -> TPML_PCR_SELECTION {
        var selection = TPML_PCR_SELECTION()
        let byte = { (index: UInt32) in UInt8(truncatingIfNeeded: pcrs >> (8 * index)) }
        selection.count = 1
        selection.pcrSelections.0 = TPMS_PCR_SELECTION(
            hash: TPM2_ALG_SHA256, sizeofSelect: 3, pcrSelect: (byte(0), byte(1), byte(2), 0))
        return selection
    }

    private static var aes128: TPMT_SYM_DEF_OBJECT {
        TPMT_SYM_DEF_OBJECT(algorithm: TPM2_ALG_AES, keyBits: .init(aes: 128), mode: .init(aes: TPM2_ALG_CFB))
    }

    private static func object(_ type: TPM2_ALG_ID, _ attributes: UInt32) -> TPM2B_PUBLIC {
        var area = TPM2B_PUBLIC()
        (area.publicArea.type, area.publicArea.nameAlg, area.publicArea.objectAttributes) = (
            type, TPM2_ALG_SHA256, attributes
        )
        return area
    }

    private static func curveKey(_ attributes: UInt32) -> TPM2B_PUBLIC {
        var area = object(TPM2_ALG_ECC, attributes)
        area.publicArea.parameters.eccDetail.symmetric.algorithm = TPM2_ALG_NULL
        area.publicArea.parameters.eccDetail.scheme.scheme = TPM2_ALG_NULL
        area.publicArea.parameters.eccDetail.curveID = TPM2_ECC_NIST_P256
        area.publicArea.parameters.eccDetail.kdf.scheme = TPM2_ALG_NULL
        return area
    }
}

/// A TPM2B structure: a two-byte size, then room for bytes.
protocol SizedBuffer {
    init()
    var size: UInt16 { get set }
}

extension SizedBuffer {
    init(_ source: some ByteSource) throws {
        self.init()
        guard source.count <= MemoryLayout<Self>.size - 2 else {
            throw EnclaveError(.invalidInput, "\(source.count) bytes are too many for the TPM. Check the input.")
        }
        size = UInt16(source.count)
        withUnsafeMutableBytes(of: &self) { room in
            source.withUnsafeBytes { MutableRawBytes(rebasing: room.dropFirst(2)).copyMemory(from: $0) }
        }
    }

    var bytes: Bytes { withUnsafeBytes(of: self) { Bytes($0.dropFirst(2).prefix(Int(size))) } }

    func secret() throws -> SecretBytes {
        try withUnsafeBytes(of: self) {
            try SecretBytes(copying: RawBytes(rebasing: $0.dropFirst(2).prefix(Int(size))))
        }
    }
}

extension TPM2B_DIGEST: SizedBuffer {}
extension TPM2B_DATA: SizedBuffer {}
extension TPM2B_NAME: SizedBuffer {}
extension TPM2B_PRIVATE: SizedBuffer {}
extension TPM2B_ATTEST: SizedBuffer {}
extension TPM2B_ID_OBJECT: SizedBuffer {}
extension TPM2B_MAX_BUFFER: SizedBuffer {}
extension TPM2B_MAX_NV_BUFFER: SizedBuffer {}
extension TPM2B_ECC_PARAMETER: SizedBuffer {}
extension TPM2B_SENSITIVE_DATA: SizedBuffer {}
extension TPM2B_ENCRYPTED_SECRET: SizedBuffer {}

/// Two coordinates or signature halves, each in 32 bytes.
func joinedScalars(_ first: TPM2B_ECC_PARAMETER, _ second: TPM2B_ECC_PARAMETER) throws -> Bytes {
    guard let first = first.bytes.leftPadded(to: 32), let second = second.bytes.leftPadded(to: 32) else {
        throw EnclaveError(.deviceUnavailable, "The TPM returned a number that is too large for P-256. Try again.")
    }
    return first + second
}
#endif
