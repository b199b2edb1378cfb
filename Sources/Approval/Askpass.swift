import Enclaves

/// The program in SSH_ASKPASS, used as OpenSSH uses it.
struct Askpass: Dialog {
    private let path: String
    private let environment: [String: String]

    /// Nil if the variable is not set.
    init?(settings: Settings) throws {
        guard let name = settings["SSH_ASKPASS"] else { return nil }
        guard let path = Paths.findProgram(name, searchPath: settings["PATH"]) else {
            throw EnclaveError(
                .noPrompt, "Nothing to prompt with: SSH_ASKPASS names \(name.quoted), which is no program. Correct it.")
        }
        self.path = path
        environment = settings.environment
    }

    func confirm(_ question: String, until deadline: Double) throws {
        let helper = try start(question, mode: "confirm")
        let answer = try helper.nextLine(until: deadline)?.lowercased() ?? ""
        while try helper.nextLine(until: deadline) != nil {}
        switch helper.exitStatus ?? -1 {
        case 0 where ["", "yes", "yes\r"].contains(answer): return
        case 126, 127, ..<0:
            throw EnclaveError(.noPrompt, "Nothing to prompt with: \(path.quoted) did not run. Correct SSH_ASKPASS.")
        case 129...192: throw EnclaveError.cancelled
        default: throw EnclaveError.refused
        }
    }

    /// Shows a notice until the result is released.
    func show(_ text: String) throws -> Helper { try start(text, mode: "none") }

    private func start(_ text: String, mode: String) throws -> Helper {
        let helper = try Helper(
            path: path, arguments: [text], environment: environment.merging(["SSH_ASKPASS_PROMPT": mode]) { $1 })
        helper.closeInput()
        return helper
    }
}
