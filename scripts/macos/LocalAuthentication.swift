// Declarations only, after developer.apple.com.
@_exported import Foundation

public enum LAPolicy { case deviceOwnerAuthenticationWithBiometrics, deviceOwnerAuthentication }
public enum LACredentialType { case applicationPassword }
open class LAContext {
    public init() {}
    open var localizedReason = ""
    open var localizedCancelTitle: String?
    open var interactionNotAllowed = false
    @available(macOS, introduced: 10.11, deprecated: 15.0) open var evaluatedPolicyDomainState: Data? { nil }
    open func canEvaluatePolicy(_ policy: LAPolicy, error: UnsafeMutablePointer<NSError?>?) -> Bool { false }
    open func evaluatePolicy(
        _ policy: LAPolicy, localizedReason: String, reply: @escaping @Sendable (Bool, (any Error)?) -> Void
    ) {}
    @discardableResult open func setCredential(_ credential: Data?, type: LACredentialType) -> Bool { false }
    open func invalidate() {}
}
