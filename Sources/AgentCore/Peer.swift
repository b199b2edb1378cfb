import Approval
import CAgent
import Platform

/// A process of this machine. Its name is that of its executable, which it cannot choose as it can its title.
package struct Peer: Sendable {
    /// Programs that usually ask for another one.
    private static let tools: Set = ["ssh", "ssh-keygen", "enclavectl"]
    private static let shells: Set = [
        "sh", "ash", "dash", "bash", "zsh", "ksh", "mksh", "fish", "csh", "tcsh", "busybox",
    ]
    /// What stands above a person's own commands.
    private static let launchers: Set = [
        "systemd", "init", "launchd", "login", "sshd", "sshd-session", "tmux", "screen",
    ]

    package let processID: pid_t

    package init(processID: pid_t) { self.processID = processID }

    package var requester: Requester {
        let own = program ?? "an unknown program"
        guard Self.tools.contains(own), let principal, principal != own else {
            return Requester(program: own, processID: processID)
        }
        return Requester(program: principal, tool: own, processID: processID)
    }

    /// Only the process's own claim.
    package var arguments: [String] {
        withUnsafeTemporaryAllocation(of: CChar.self, capacity: 1 << 15) { room in
            let length = ep_process_arguments(processID, room.baseAddress, room.count)
            return Bytes(RawBytes(start: room.baseAddress, count: length)).split(separator: 0).map(\.text)
        }
    }

    /// The path of its terminal, while it is in the foreground there.
    var foregroundTerminal: String? {
        guard let facts, facts.is_in_foreground else { return nil }
        let path = withUnsafeBytes(of: facts.terminal) { $0.prefix { $0 != 0 }.text }
        return path.isEmpty ? nil : path
    }

    private var program: String? {
        var path = Bytes(repeating: 0, count: 4096)
        guard ep_process_path(processID, &path, path.count) else { return nil }
        return Paths.lastComponent(of: path.prefix { $0 != 0 }.text)
    }

    private var facts: ep_process? {
        var facts = ep_process()
        return ep_examine_process(processID, &facts) ? facts : nil
    }

    private var parent: Peer? { facts.flatMap { $0.parent > 1 ? Peer(processID: $0.parent) : nil } }

    /// The program that started this one, perhaps through `sh -c`. Nil if a person or a script did.
    private var principal: String? {
        guard var starter = parent else { return nil }
        if Self.shells.contains(starter.program ?? ""), starter.arguments.dropFirst().first == "-c" {
            starter = starter.parent ?? starter
        }
        return starter.program.flatMap { Self.shells.contains($0) || Self.launchers.contains($0) ? nil : $0 }
    }
}
