import Enclaves
import Formats
import Platform
import SSHAgent

/// Whether the agent answers, and whether ssh is set up to ask it.
struct AgentStatus {
    private let socket: String
    private let identities: Result<Int, any Error>
    private let isUsedBySSH: Bool
    private let isInEnvironment: Bool

    init(socket: String, settings: Settings) {
        self.socket = socket
        identities = Result { try SSHService.countIdentities(at: socket) }
        let own = try? Paths.status(socket, followingLinks: true)?.identity
        let isOurs = { (path: String?) in
            own != nil && path.flatMap { try? Paths.status($0, followingLinks: true)?.identity } == own
        }
        isUsedBySSH = isOurs(Self.socketOfSSH(settings: settings))
        isInEnvironment = isOurs(settings["SSH_AUTH_SOCK"])
    }

    static func configurationLine(for socket: String) throws -> String {
        guard socket == socket.printable, !socket.hasSSHVariable else {
            throw EnclaveError(
                .invalidInput, "ssh cannot be given the path \(socket.quoted). Choose another with --socket.")
        }
        return "IdentityAgent \(socket.shellWord == socket ? socket : socket.doublingPercentSigns.quoted)"
    }

    var findings: [Finding] {
        guard case .success(let count) = identities else { return [Finding(.problem, "agent", silence)] }
        let line = (try? Self.configurationLine(for: socket)) ?? "IdentityAgent"
        let reach =
            isUsedBySSH
            ? Finding(.ok, "ssh", "ssh will reach the agent.")
            : Finding(.problem, "ssh", "ssh will not reach the agent. Put this at the top of ~/.ssh/config: \(line)")
        let tools =
            isInEnvironment
            ? Finding(.ok, "ssh-add", "ssh-add and git's signatures will reach the agent.")
            : Finding(
                .warning, "ssh-add",
                "ssh-add and git's signatures will not reach the agent. Set: export SSH_AUTH_SOCK=\(socket.shellWord)")
        let keys = count == 1 ? "1 identity" : "\(count) identities"
        return [Finding(.ok, "agent", "It answers on \(socket.quoted), with \(keys)."), reach, tools]
    }

    var report: Report {
        let isRunning = (try? identities.get()) != nil
        var report = Report(
            Report.table(findings.map { [$0.level.rawValue, $0.topic, $0.text] }),
            json: [
                "socket": .string(socket), "running": .bool(isRunning), "ssh": .bool(isRunning && isUsedBySSH),
                "ssh_auth_sock": .bool(isRunning && isInEnvironment),
            ])
        if !isRunning || !isUsedBySSH {
            report.failure = EnclaveError(.notFound, "ssh will not reach the agent. The cure is in the list.")
        }
        return report
    }

    private var silence: String {
        "No agent answers on \(socket.quoted). Run `enclavectl agent --install`, or `enclavectl agent`."
    }

    /// ssh itself is asked, for a host that no Host block is likely to name. It makes no connection.
    private static func socketOfSSH(settings: Settings) -> String? {
        let command = ["ssh", "-G", "-o", "CanonicalizeHostname=no", "host.invalid"]
        let lines = (try? ToolRun(command, settings: settings))?.lines ?? []
        let prefix = "identityagent "
        let value = lines.first { $0.hasPrefix(prefix) }.map { String($0.dropFirst(prefix.count)) } ?? "SSH_AUTH_SOCK"
        if value == "SSH_AUTH_SOCK" { return settings[value] }
        return value.hasPrefix("$") ? settings[String(value.dropFirst())] : value
    }
}
