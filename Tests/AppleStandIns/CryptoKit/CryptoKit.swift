// The part of CryptoKit that the product calls, with the signatures of the macOS 26 SDK.
import Foundation
import LocalAuthentication
import Primitives
import Security
import SimulatedMac

public protocol Digest: Hashable, ContiguousBytes, CustomStringConvertible, Sendable, Sequence where Element == UInt8 {
    static var byteCount: Int { get }
}

extension Digest {
    public var description: String { "\(Self.self)" }

    public func makeIterator() -> Array<UInt8>.Iterator { withUnsafeBytes { Array($0) }.makeIterator() }
}

public struct SharedSecret: ContiguousBytes, Sendable {
    let bytes: [UInt8]

    public func withUnsafeBytes<R>(_ body: (UnsafeRawBufferPointer) throws -> R) rethrows -> R {
        try bytes.withUnsafeBytes(body)
    }
}

public typealias SymmetricKey = SharedSecret

public enum P256 {
    public enum Signing {
        public struct PublicKey: Sendable { public let x963Representation: Data }
        public struct ECDSASignature: Sendable { public let rawRepresentation: Data }
    }

    public enum KeyAgreement {
        public struct PublicKey {
            let key: Primitives.PublicKey

            public init<Bytes: ContiguousBytes>(x963Representation: Bytes) throws {
                key = try Primitives.PublicKey(
                    algorithm: .p256, rawRepresentation: x963Representation.withUnsafeBytes { Array($0) })
            }
        }
    }
}

public enum SecureEnclave {
    public static var isAvailable: Bool { Mac.current.hasEnclave }

    public enum P256 {
        public enum Signing {
            public struct PrivateKey {
                public let dataRepresentation: Data
                public let publicKey: CryptoKit.P256.Signing.PublicKey
                let context: LAContext?

                public init(
                    compactRepresentable: Bool = true, accessControl: SecAccessControl,
                    authenticationContext: LAContext? = nil
                ) throws {
                    let blob = try Mac.current.generate(.p256, accessControl.protection, authenticationContext?.state)
                    try self.init(dataRepresentation: blob, authenticationContext: authenticationContext)
                }

                public init(dataRepresentation: Data, authenticationContext: LAContext? = nil) throws {
                    self.dataRepresentation = dataRepresentation
                    publicKey = .init(x963Representation: Data(try Mac.current.open(dataRepresentation).publicKey))
                    context = authenticationContext
                }

                public func signature<D: Digest>(for digest: D) throws -> CryptoKit.P256.Signing.ECDSASignature {
                    .init(
                        rawRepresentation: Data(
                            try Mac.current.use(dataRepresentation, context?.state).sign(digest: Array(digest))))
                }

                /// As in the SDK, this overload hashes first.
                public func signature<D: DataProtocol>(for data: D) throws -> CryptoKit.P256.Signing.ECDSASignature {
                    let digest = try Hash.sha256.digest(of: Array(data))
                    return .init(
                        rawRepresentation: Data(
                            try Mac.current.use(dataRepresentation, context?.state).sign(digest: digest)))
                }
            }
        }

        public enum KeyAgreement {
            public struct PrivateKey {
                let key: Signing.PrivateKey

                public init(dataRepresentation: Data, authenticationContext: LAContext? = nil) throws {
                    key = try Signing.PrivateKey(
                        dataRepresentation: dataRepresentation, authenticationContext: authenticationContext)
                }

                public func sharedSecretFromKeyAgreement(with peer: CryptoKit.P256.KeyAgreement.PublicKey) throws
                    -> SharedSecret
                {
                    SharedSecret(
                        bytes: try Mac.current.use(key.dataRepresentation, key.context?.state).agree(with: peer.key)
                            .exposed)
                }
            }
        }
    }

    public enum MLDSA65: SigningScheme { public static let algorithm = KeyAlgorithm.mlDSA65 }
    public enum MLDSA87: SigningScheme { public static let algorithm = KeyAlgorithm.mlDSA87 }
    public enum MLKEM768: KEMScheme { public static let algorithm = KeyAlgorithm.mlKEM768 }
    public enum MLKEM1024: KEMScheme { public static let algorithm = KeyAlgorithm.mlKEM1024 }
}

// The SDK spells out four post-quantum key types. One generic type gives the same calls.
public protocol Scheme { static var algorithm: KeyAlgorithm { get } }
public protocol SigningScheme: Scheme {}
public protocol KEMScheme: Scheme {}

extension Scheme { public typealias PrivateKey = PostQuantumKey<Self> }

public struct PostQuantumKey<S: Scheme> {
    public struct PublicKey { public let rawRepresentation: Data }

    public let dataRepresentation: Data
    public let publicKey: PublicKey
    let context: LAContext?

    public init(accessControl: SecAccessControl, authenticationContext: LAContext? = nil) throws {
        let blob = try Mac.current.generate(S.algorithm, accessControl.protection, authenticationContext?.state)
        try self.init(dataRepresentation: blob, authenticationContext: authenticationContext)
    }

    public init<D: DataProtocol>(dataRepresentation: D, authenticationContext: LAContext? = nil) throws {
        self.dataRepresentation = Data(dataRepresentation)
        publicKey = PublicKey(rawRepresentation: Data(try Mac.current.open(self.dataRepresentation).publicKey))
        context = authenticationContext
    }
}

extension PostQuantumKey where S: SigningScheme {
    public func signature<D: DataProtocol, C: DataProtocol>(for data: D, context text: C) throws -> Data {
        let pair = try Mac.current.use(dataRepresentation, context?.state)
        return Data(
            try Array(data).withUnsafeBytes {
                try pair.sign(message: $0, options: SigningOptions(context: Array(text)))
            })
    }
}

extension PostQuantumKey where S: KEMScheme {
    public func decapsulate<D: DataProtocol>(_ encapsulated: D) throws -> SymmetricKey {
        SymmetricKey(
            bytes: try Mac.current.use(dataRepresentation, context?.state).decapsulate(Array(encapsulated)).exposed)
    }
}
