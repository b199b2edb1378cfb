import Enclaves
import Platform
import Primitives

/// Approval where the device cannot ask for it: a fingerprint through fprintd, or a dialog.
package struct DesktopApprover: Approver {
    /// Throws if there is none. It has no request where nobody is to be asked yet.
    package typealias DialogFinder = @Sendable (KeyRequest?) throws -> any Dialog

    private final class Granted: Consent {}

    private let settings: Settings
    private let findDialog: DialogFinder
    package let isEnforcedByDevice = false

    /// The dialog is SSH_ASKPASS, or else pinentry.
    package init(settings: Settings) {
        self.init(settings: settings) { _ in
            if let askpass = try Askpass(settings: settings) { return askpass }
            return try Pinentry(settings: settings)
        }
    }

    package init(settings: Settings, findDialog: @escaping DialogFinder) {
        self.settings = settings
        self.findDialog = findDialog
    }

    package func enrolment() throws -> Bytes { try reader(for: Access(policy: .biometryAny)).enrolment }

    package func check(_ access: Access) throws {
        if access.policy.isBiometric {
            _ = try reader(for: access)
        } else if (try? reader(for: access)) == nil {
            _ = try findDialog(nil)
        }
    }

    package func approve(_ request: KeyRequest, under access: Access) throws -> any Consent {
        let seconds = Double(settings.promptSeconds)
        let dialog = Result { try findDialog(request) }
        // A finger must not approve a forwarded request that nobody was told of.
        if request.isForwarded { _ = try dialog.get() }
        // fprintd cannot tell that a reader is under a closed lid, or in another room. It just waits.
        let hasFallback = access.policy == .presence && (try? dialog.get()) != nil
        do {
            try readFinger(
                request, under: access, noticeIn: try? dialog.get(), seconds: hasFallback ? seconds / 3 : seconds)
        } catch  where access.policy == .presence && Self.meansNoReader(error, hasFallback: hasFallback) {
            try dialog.get().confirm(request.question, until: Host.uptime + seconds)
        }
        return Granted()
    }

    private static func meansNoReader(_ error: any Error, hasFallback: Bool) -> Bool {
        [.biometryUnavailable, .biometryLockedOut].contains(error.reason) || (hasFallback && error.reason == .timedOut)
    }

    private func readFinger(
        _ request: KeyRequest, under access: Access, noticeIn dialog: (any Dialog)?, seconds: Double
    )
        throws
    {
        let reader = try reader(for: access)
        // A reader has no screen, so the question is shown where it can be.
        let text = "\(request.question) Touch the fingerprint reader."
        if dialog == nil { try? File("/dev/tty", O_WRONLY).write(Bytes("\(text)\r\n".utf8)) }
        let notice = request.isForwarded ? try dialog?.show(text) : try? dialog?.show(text)
        try withExtendedLifetime(notice) { try reader.verify(until: Host.uptime + seconds) }
        // A finger may have been enrolled while we waited.
        if access.policy == .biometryCurrent { _ = try self.reader(for: access) }
    }

    private func reader(for access: Access) throws -> FingerprintReader {
        let reader = try FingerprintReader(settings: settings)
        // fprintd also says that there are no fingers when it cannot read its storage, so that proves no change.
        guard reader.hasFingers else {
            throw EnclaveError(.biometryUnavailable, "No finger is enrolled. Enrol one with fprintd-enroll.")
        }
        if access.policy == .biometryCurrent, reader.enrolment != access.enrolment {
            // Another account or reader has fingers of its own, which says nothing about the first one's.
            guard Fields.split(access.enrolment)?.first == Fields.split(reader.enrolment)?.first else {
                throw EnclaveError(
                    .biometryUnavailable,
                    "The key was made by another account, or with another fingerprint reader. Use that one.")
            }
            throw EnclaveError.keyInvalidated
        }
        return reader
    }
}
