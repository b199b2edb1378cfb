import CAgent
import Platform

/// One client's connection, from the first message to the last.
package protocol Conversation: AnyObject {
    /// May wait for a person.
    func answer(_ message: SecretBytes) -> any ByteSource
}

/// Serves each connection on a thread of its own, so that no client and no prompt holds up another.
package final class Server: @unchecked Sendable {
    package struct Door: Sendable {
        let listener: Listener
        let converse: @Sendable (Peer) -> any Conversation

        package init(_ listener: Listener, converse: @escaping @Sendable (Peer) -> any Conversation) {
            self.listener = listener
            self.converse = converse
        }
    }

    private struct Client {
        let channel: Channel
        /// Nil while a request of its is being answered.
        var idleSince: Double?
    }

    package static let mostConnections = 256

    /// The signal handler wakes the loop through this pipe.
    private nonisolated(unsafe) static var alarm: Int32 = -1

    private let doors: [Door]
    private let logins: Logins
    private let lock = Lock()
    private var clients: [ObjectIdentifier: Client] = [:]

    package init(_ doors: [Door], logins: Logins) {
        self.doors = doors
        self.logins = logins
    }

    /// Comes before any secret is in memory.
    package static func protectProcess() {
        ep_forbid_core_dumps()
        ep_forbid_tracing()
        ep_leave_terminal()
        // A connection may have one upstream, and files of the store open.
        ep_allow_descriptors(Int32(8 * mostConnections))
    }

    /// Returns at SIGTERM, SIGINT or SIGHUP.
    package func run() throws {
        let stop = try Self.catchSignals()
        defer { for door in doors { door.listener.withdraw() } }
        defer { logins.lock() }
        Thread.start { [logins] in SessionWatch(settings: logins.keystore.settings, lock: logins.lock).run() }
        let descriptors = doors.map(\.listener.socket.descriptor) + [stop]
        var requests = descriptors.map { pollfd(fd: $0, events: Int16(POLLIN), revents: 0) }
        while requests.last?.revents == 0 {
            guard poll(&requests, nfds_t(requests.count), logins.expires ? 1000 : -1) >= 0 else { continue }
            logins.dropExpired()
            for (door, request) in zip(doors, requests) where request.revents != 0 { admit(through: door) }
        }
        TerminalDialog.restoreAll()
    }

    private static func catchSignals() throws -> Int32 {
        var ends: [Int32] = [-1, -1]
        guard pipe(&ends) == 0 else { throw EnclaveError.system("make a pipe") }
        alarm = ends[1]
        for number in [SIGPIPE, SIGTTIN, SIGTTOU] { signal(number, SIG_IGN) }
        for number in [SIGTERM, SIGINT, SIGHUP] {
            var before = sigaction()
            sigaction(number, nil, &before)
            // nohup, and a shell that starts a job in the background, have us ignore some.
            guard withUnsafeBytes(of: before, { $0.load(as: Int.self) }) == 0 else { continue }
            signal(number) { _ in _ = write(Server.alarm, "!", 1) }
        }
        return ends[0]
    }

    private func admit(through door: Door) {
        let descriptor = ep_accept(door.listener.socket.descriptor)
        // With no descriptor to spare, the loop would spin.
        guard descriptor >= 0 else { return Host.sleep(seconds: 0.01) }
        let channel = Channel(descriptor: descriptor, path: door.listener.socket.path)
        // An agent that is its own upstream would ask itself without end.
        guard let process = channel.trustedProcessID, process != getpid(), makeRoom(for: channel) else { return }
        if !Thread.start({ self.serve(channel, door.converse(Peer(processID: process))) }) { dismiss(channel) }
    }

    /// At the limit, the client that has been silent for longest makes way.
    private func makeRoom(for channel: Channel) -> Bool {
        lock.withLock {
            if clients.count >= Self.mostConnections {
                let idle = clients.compactMap { id, client in client.idleSince.map { (id: id, since: $0) } }
                guard let longest = idle.min(by: { $0.since < $1.since }) else { return false }
                clients.removeValue(forKey: longest.id)?.channel.hangUp()
            }
            clients[ObjectIdentifier(channel)] = Client(channel: channel, idleSince: Host.uptime)
            return true
        }
    }

    private func serve(_ channel: Channel, _ conversation: any Conversation) {
        defer { dismiss(channel) }
        while let message = try? channel.receive(), mark(channel, idleSince: nil) {
            let answer = conversation.answer(message)
            guard mark(channel, idleSince: Host.uptime), (try? channel.send(answer)) != nil else { return }
        }
    }

    /// False for a client that has had to make way.
    private func mark(_ channel: Channel, idleSince: Double?) -> Bool {
        lock.withLock {
            clients[ObjectIdentifier(channel)]?.idleSince = idleSince
            return clients[ObjectIdentifier(channel)] != nil
        }
    }

    private func dismiss(_ channel: Channel) { lock.withLock { clients[ObjectIdentifier(channel)] = nil } }
}
