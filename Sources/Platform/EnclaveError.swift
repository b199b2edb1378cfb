/// A failure, with a reason for programs and a sentence for people.
public struct EnclaveError: Error, CustomStringConvertible, Sendable {
    /// The kind of a failure. Later releases may add reasons, so this is not an enumeration.
    public struct Reason: Hashable, Sendable {
        /// The name that `enclavectl --json` and the log use.
        public let name: String

        public static let invalidInput = Reason(name: "invalid-input")
        public static let limitExceeded = Reason(name: "limit-exceeded")
        public static let notFound = Reason(name: "not-found")
        public static let alreadyExists = Reason(name: "already-exists")
        public static let unsupported = Reason(name: "unsupported")
        public static let notPermitted = Reason(name: "not-permitted")
        /// A signature, tag or wrapped key does not match.
        public static let notAuthentic = Reason(name: "not-authentic")

        public static let pinIncorrect = Reason(name: "pin-incorrect")
        public static let pinLocked = Reason(name: "pin-locked")
        public static let pinLength = Reason(name: "pin-length")
        public static let pinNotSet = Reason(name: "pin-not-set")
        public static let loginRequired = Reason(name: "login-required")

        /// The token was made on another device, or on this one before a wipe or a TPM clear.
        public static let foreignDevice = Reason(name: "foreign-device")
        public static let deviceUnavailable = Reason(name: "device-unavailable")
        public static let bootStateChanged = Reason(name: "boot-state-changed")
        public static let tokenRemoved = Reason(name: "token-removed")
        public static let keyRemoved = Reason(name: "key-removed")
        public static let keyDamaged = Reason(name: "key-damaged")
        public static let keyInvalidated = Reason(name: "key-invalidated")

        public static let refused = Reason(name: "refused")
        public static let cancelled = Reason(name: "cancelled")
        public static let timedOut = Reason(name: "timed-out")
        public static let biometryLockedOut = Reason(name: "biometry-locked-out")
        public static let biometryUnavailable = Reason(name: "biometry-unavailable")
        public static let noPrompt = Reason(name: "no-prompt")

        public static let storeDamaged = Reason(name: "store-damaged")
        public static let storeTooNew = Reason(name: "store-too-new")
        /// The process has changed its root or its account since it opened the store.
        public static let storeOutOfReach = Reason(name: "store-out-of-reach")
        public static let diskFull = Reason(name: "disk-full")
        public static let readOnly = Reason(name: "read-only")
        public static let outOfMemory = Reason(name: "out-of-memory")
        public static let systemFailure = Reason(name: "system-failure")
    }

    public let reason: Reason
    /// The cause and, where there is one, the next step. Never holds a secret.
    public let description: String

    package init(_ reason: Reason, _ description: String) {
        self.reason = reason
        self.description = description
    }

    /// The failure of a system call. `action` completes "Cannot …".
    package static func system(_ action: @autoclosure () -> String, code: Int32 = errno) -> EnclaveError {
        let (reason, advice): (Reason, String) =
            switch code {
            case ENOSPC, EDQUOT, EFBIG: (.diskFull, "Free some space and try again.")
            case EROFS: (.readOnly, "Make the file system writable and try again.")
            case EACCES, EPERM: (.readOnly, "Check its owner and mode.")
            case ENOENT, ENOTDIR: (.notFound, "Check the path.")
            case ELOOP: (.systemFailure, "Replace the symbolic link with the file itself.")
            case ENOMEM: (.outOfMemory, "Free some memory and try again.")
            default: (.systemFailure, "Remove the cause and try again.")
            }
        return EnclaveError(reason, "Cannot \(action()): \(String(cString: strerror(code))). \(advice)")
    }
}

extension Error {
    /// The reason of an `EnclaveError`; nil for any other error.
    package var reason: EnclaveError.Reason? {
        guard let error = self as? EnclaveError else { return nil }
        return .some(error.reason)
    }
}
