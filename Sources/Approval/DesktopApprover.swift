import Enclaves

/// Approval where the device cannot ask for it: a fingerprint through fprintd, SSH_ASKPASS, or pinentry.
package struct DesktopApprover: Approver {
    private final class Granted: Consent {}

    private let settings: Settings
    package let isEnforcedByDevice = false

    package init(settings: Settings) { self.settings = settings }

    package func enrolment() throws -> Bytes { try reader(for: Access(policy: .biometryAny)).enrolment }

    package func check(_ access: Access) throws {
        if access.policy.isBiometric {
            _ = try reader(for: access)
        } else if (try? reader(for: access)) == nil {
            _ = try dialog()
        }
    }

    package func approve(_ request: KeyRequest, under access: Access) throws -> any Consent {
        let deadline = Host.uptime + Double(settings.promptSeconds)
        do {
            let reader = try reader(for: access)
            let notice = announce("\(request.question) Touch the fingerprint reader.")
            try withExtendedLifetime(notice) { try reader.verify(until: deadline) }
            // A finger may have been enrolled while we waited.
            if access.policy == .biometryCurrent { _ = try self.reader(for: access) }
        } catch  where access.policy == .presence && [.biometryUnavailable, .biometryLockedOut].contains(error.reason) {
            try dialog().confirm(request.question, until: deadline)
        }
        return Granted()
    }

    private func reader(for access: Access) throws -> FingerprintReader {
        let reader = try FingerprintReader(settings: settings)
        if access.policy == .biometryCurrent, reader.enrolment != access.enrolment {
            // Another account or reader has fingers of its own, which says nothing about the first one's.
            guard Fields.split(access.enrolment)?.first == Fields.split(reader.enrolment)?.first else {
                throw EnclaveError(
                    .biometryUnavailable,
                    "The key was made by another account, or with another fingerprint reader. Use that one.")
            }
            throw EnclaveError.keyInvalidated
        }
        guard reader.hasFingers else {
            throw EnclaveError(.biometryUnavailable, "No finger is enrolled. Enrol one with fprintd-enroll.")
        }
        return reader
    }

    private func dialog() throws -> any Dialog {
        if let askpass = try Askpass(settings: settings) { return askpass }
        return try Pinentry(settings: settings)
    }

    /// A reader has no screen, so the question is shown where it can be, for as long as the result is kept.
    private func announce(_ text: String) -> Helper? {
        if let notice = try? Askpass(settings: settings)?.show(text) { return notice }
        try? File("/dev/tty", O_WRONLY).write(Bytes("\(text)\r\n".utf8))
        return nil
    }
}

/// A program that puts a question to the user.
protocol Dialog {
    /// Returns only if the answer is yes.
    func confirm(_ question: String, until deadline: Double) throws
}

extension Helper {
    func nextLine(until deadline: Double) throws -> String? {
        do {
            return try readLine(until: deadline)
        } catch  where error.reason == .timedOut {
            throw EnclaveError.timedOut
        }
    }
}
