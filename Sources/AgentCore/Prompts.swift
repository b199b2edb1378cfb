import Approval
import Enclaves
import Platform

/// How the agent asks: through SSH_ASKPASS, else pinentry on a display, else on the terminal of whoever is asking.
package final class Prompts: Approver, @unchecked Sendable {
    static let cure =
        "Give the agent a display and a graphical pinentry, or set SSH_ASKPASS, and start it again."

    /// Of approvals, counted apart for forwarded requests, so that a remote machine cannot use up the local ones.
    private static let mostOpen = 8

    package let isEnforcedByDevice = false

    private let settings: Settings
    private let desktop: DesktopApprover
    private let report: @Sendable (String) -> Void
    private let lock = Lock()
    private var open = [false: 0, true: 0]

    /// `report` is given a line for each request that fails.
    package init(settings: Settings, report: @escaping @Sendable (String) -> Void) {
        self.settings = settings
        self.report = report
        desktop = DesktopApprover(settings: settings) { try Self.dialog(for: $0, settings: settings) }
    }

    package func enrolment() throws -> Bytes { try desktop.enrolment() }

    package func check(_ access: Access) throws { try desktop.check(access) }

    package func approve(_ request: KeyRequest, under access: Access) throws -> any Consent {
        let count = lock.withLock {
            open[request.isForwarded, default: 0] += 1
            return open[request.isForwarded, default: 0]
        }
        defer { lock.withLock { open[request.isForwarded, default: 0] -= 1 } }
        guard count <= Self.mostOpen else {
            throw EnclaveError(
                .limitExceeded, "\(Self.mostOpen) questions are open already. Answer them, and try again.")
        }
        return try desktop.approve(request, under: access)
    }

    func askForPIN(_ text: String, for request: KeyRequest) throws -> SecretBytes {
        // A PIN takes longer to find and type than a yes.
        let deadline = Host.uptime + 2 * Double(settings.promptSeconds)
        let pin = try Self.dialog(for: request, settings: settings).askForPIN(text, until: deadline)
        guard pin.count > 0 else { throw EnclaveError.cancelled }
        return pin
    }

    /// The ssh protocol has no room for a cause, so it goes to the agent's own output and to the person's terminal.
    package func explain(_ failure: any Error, of request: KeyRequest) {
        report("Failed: \(request.wish). \(failure)")
        guard failure.reason != .refused, failure.reason != .cancelled else { return }
        _ = try? TerminalDialog(of: Peer(processID: request.requester.processID))?.show("enclavectl agent: \(failure)")
    }

    private static func dialog(for request: KeyRequest?, settings: Settings) throws -> any Dialog {
        if let askpass = try Askpass(settings: settings) { return askpass }
        // A terminal that the agent was started from belongs to some other program by now.
        if let pinentry = try? Pinentry(settings: settings, terminal: nil) { return pinentry }
        guard request?.isForwarded != true else {
            throw EnclaveError(
                .noPrompt,
                "A forwarded request needs approval, and the terminal cannot give it, since its keys go to the remote "
                    + "machine. Use `ssh -J` in place of forwarding. Or: \(cure)")
        }
        guard let terminal = request.flatMap({ TerminalDialog(of: Peer(processID: $0.requester.processID)) }) else {
            throw EnclaveError(
                .noPrompt,
                "Nothing to prompt with: the program is not in the foreground of a terminal. Run it there, or give "
                    + "the PIN with `ssh-add -X`. Or: \(cure)")
        }
        return terminal
    }
}
