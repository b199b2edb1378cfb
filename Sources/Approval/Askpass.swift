import Enclaves
import Platform

/// The program in SSH_ASKPASS, used as OpenSSH uses it.
package struct Askpass: Dialog {
    private let path: String
    private let environment: [String: String]

    /// Nil if the variable is not set.
    package init?(settings: Settings) throws {
        guard let name = settings["SSH_ASKPASS"] else { return nil }
        guard let path = Paths.findProgram(name, searchPath: settings["PATH"]) else {
            throw EnclaveError(
                .noPrompt, "Nothing to prompt with: SSH_ASKPASS names \(name.quoted), which is no program. Correct it.")
        }
        self.path = path
        environment = settings.environmentForDialogs
    }

    package func confirm(_ question: String, until deadline: Double) throws {
        let helper = try start(question, mode: "confirm")
        let answer = try helper.nextLine(until: deadline)?.lowercased() ?? ""
        guard try succeeds(helper, until: deadline), ["", "yes", "yes\r"].contains(answer) else {
            throw EnclaveError.refused
        }
    }

    package func askForPIN(_ text: String, until deadline: Double) throws -> SecretBytes {
        let helper = try start(text, mode: nil)
        let line = try helper.nextSecretLine(until: deadline)
        guard try succeeds(helper, until: deadline), let line else { throw EnclaveError.cancelled }
        line.truncate(to: line.withUnsafeBytes { $0.prefix { $0 != 0x0D }.count })
        return line
    }

    package func show(_ text: String) throws -> Helper? { try start(text, mode: "none") }

    /// Waits for its end. False is the user's no.
    private func succeeds(_ helper: Helper, until deadline: Double) throws -> Bool {
        while try helper.nextLine(until: deadline) != nil {}
        switch helper.exitStatus ?? -1 {
        case 0: return true
        case 126, 127, ..<0:
            throw EnclaveError(.noPrompt, "Nothing to prompt with: \(path.quoted) did not run. Correct SSH_ASKPASS.")
        case 129...192: throw EnclaveError.cancelled
        default: return false
        }
    }

    private func start(_ text: String, mode: String?) throws -> Helper {
        var environment = environment
        environment["SSH_ASKPASS_PROMPT"] = mode
        let helper = try Helper(path: path, arguments: [text], environment: environment)
        helper.closeInput()
        return helper
    }
}
