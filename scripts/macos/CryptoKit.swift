// Declarations only, after developer.apple.com and apple/swift-crypto, with their availability.
import Foundation
import LocalAuthentication
import Security

@preconcurrency public protocol Digest: Hashable, Sendable, ContiguousBytes, CustomStringConvertible, Sequence
where Element == UInt8 {
    static var byteCount: Int { get }
}
extension Digest {
    public var description: String { "" }
    public func makeIterator() -> Array<UInt8>.Iterator { fatalError() }
    public static func == (lhs: Self, rhs: Self) -> Bool { fatalError() }
    public static func == <D: DataProtocol>(lhs: Self, rhs: D) -> Bool { fatalError() }
}
public struct SharedSecret: ContiguousBytes {
    public func withUnsafeBytes<R>(_ body: (UnsafeRawBufferPointer) throws -> R) rethrows -> R { fatalError() }
}
public struct SymmetricKey: ContiguousBytes {
    public func withUnsafeBytes<R>(_ body: (UnsafeRawBufferPointer) throws -> R) rethrows -> R { fatalError() }
}
public enum AES {}
public enum P256 {
    public enum Signing {
        public struct PublicKey { public let x963Representation: Data }
        public struct ECDSASignature { public var rawRepresentation: Data }
    }
    public enum KeyAgreement {
        public struct PublicKey { public init<B: ContiguousBytes>(x963Representation: B) throws {} }
    }
}
public struct PostQuantumPublicKey { public let rawRepresentation: Data }
public enum SecureEnclave {
    public static var isAvailable: Bool { false }
    public enum P256 {
        public enum Signing {
            public struct PrivateKey {
                public let dataRepresentation: Data, publicKey: CryptoKit.P256.Signing.PublicKey
                public init(
                    compactRepresentable: Bool = true, accessControl: SecAccessControl,
                    authenticationContext: LAContext? = nil
                ) throws { fatalError() }
                public init(dataRepresentation: Data, authenticationContext: LAContext? = nil) throws { fatalError() }
                public func signature<D: Digest>(for digest: D) throws -> CryptoKit.P256.Signing.ECDSASignature {
                    fatalError()
                }
                public func signature<D: DataProtocol>(for data: D) throws -> CryptoKit.P256.Signing.ECDSASignature {
                    fatalError()
                }
            }
        }
        public enum KeyAgreement {
            public struct PrivateKey {
                public init(dataRepresentation: Data, authenticationContext: LAContext? = nil) throws {}
                public func sharedSecretFromKeyAgreement(with share: CryptoKit.P256.KeyAgreement.PublicKey) throws
                    -> SharedSecret
                { fatalError() }
            }
        }
    }
    @available(macOS 26.0, *) public enum MLDSA65 {
        public struct PrivateKey {
            public let dataRepresentation: Data, publicKey: PostQuantumPublicKey
            public init(accessControl: SecAccessControl, authenticationContext: LAContext? = nil) throws {
                fatalError()
            }
            public init<D: DataProtocol>(dataRepresentation: D, authenticationContext: LAContext? = nil) throws {
                fatalError()
            }
            public func signature<D: DataProtocol, C: DataProtocol>(for data: D, context: C) throws -> Data {
                fatalError()
            }
        }
    }
    @available(macOS 26.0, *) public enum MLDSA87 {
        public struct PrivateKey {
            public let dataRepresentation: Data, publicKey: PostQuantumPublicKey
            public init(accessControl: SecAccessControl, authenticationContext: LAContext? = nil) throws {
                fatalError()
            }
            public init<D: DataProtocol>(dataRepresentation: D, authenticationContext: LAContext? = nil) throws {
                fatalError()
            }
            public func signature<D: DataProtocol, C: DataProtocol>(for data: D, context: C) throws -> Data {
                fatalError()
            }
        }
    }
    @available(macOS 26.0, *) public enum MLKEM768 {
        public struct PrivateKey {
            public let dataRepresentation: Data, publicKey: PostQuantumPublicKey
            public init(accessControl: SecAccessControl, authenticationContext: LAContext? = nil) throws {
                fatalError()
            }
            public init<D: DataProtocol>(dataRepresentation: D, authenticationContext: LAContext? = nil) throws {
                fatalError()
            }
            public func decapsulate<D: DataProtocol>(_ encapsulated: D) throws -> SymmetricKey { fatalError() }
        }
    }
    @available(macOS 26.0, *) public enum MLKEM1024 {
        public struct PrivateKey {
            public let dataRepresentation: Data, publicKey: PostQuantumPublicKey
            public init(accessControl: SecAccessControl, authenticationContext: LAContext? = nil) throws {
                fatalError()
            }
            public init<D: DataProtocol>(dataRepresentation: D, authenticationContext: LAContext? = nil) throws {
                fatalError()
            }
            public func decapsulate<D: DataProtocol>(_ encapsulated: D) throws -> SymmetricKey { fatalError() }
        }
    }
}
