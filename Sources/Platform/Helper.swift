/// A program that asks the user something, started without a shell. It is ended on release.
package final class Helper {
    private let child: pid_t
    private let socket: File
    private let memory: UnsafeMutableRawPointer?
    private var status: Int32?
    private var unread: Bytes = []

    package init(path: String, arguments: [String], environment: [String: String]) throws {
        let words = ([path] + arguments).map { strdup($0) } + [nil]
        let variables = environment.map { strdup("\($0)=\($1)".cPath) } + [nil]
        defer { for text in words + variables { free(text) } }
        var descriptor: Int32 = -1
        var memory: UnsafeMutableRawPointer?
        child = ep_spawn(path.cPath, words, variables, &descriptor, &memory)
        guard child > 0 else {
            defer { free(memory) }
            throw EnclaveError.system("start \(path.quoted)")
        }
        self.memory = memory
        socket = File(descriptor: descriptor, path: path)
    }

    deinit {
        if status == nil { ep_stop(child) }
        free(memory)
    }

    package func send(line: String) throws { try socket.write(Bytes("\(line)\n".utf8)) }

    /// Gives the program the end of its input.
    package func closeInput() { shutdown(socket.descriptor, Int32(SHUT_WR)) }

    /// The next line of output, or nil once the program has ended. Throws `.timedOut` at the deadline.
    package func readLine(until deadline: Double) throws -> String? {
        let longestLine = 4096
        while !unread.contains(0x0A), unread.count < longestLine {
            guard Host.uptime < deadline else { throw EnclaveError(.timedOut, "No answer came in time.") }
            // The end of the output is no sign of the end of the program, whose own children may hold the socket.
            let hadEnded = exitStatus != nil
            if receive() { continue }
            if hadEnded, unread.isEmpty { return nil }
            if hadEnded { break }
        }
        let line = unread.prefix { $0 != 0x0A }
        unread = Bytes(unread.dropFirst(line.count + 1))
        return line.text
    }

    /// As `readLine`, for a line that holds a PIN. It is read a byte at a time, so that no other copy is made.
    package func readSecretLine(until deadline: Double) throws -> SecretBytes? {
        let line = try SecretBytes(count: 0)
        let next = try SecretBytes(count: 1)
        while line.count < 4096 {
            guard Host.uptime < deadline else { throw EnclaveError(.timedOut, "No answer came in time.") }
            let hadEnded = exitStatus != nil
            if receive(into: next) {
                if next.withUnsafeBytes({ $0.first == 0x0A }) { break }
                try next.withUnsafeBytes(line.append)
            } else if hadEnded {
                return line.count == 0 ? nil : line
            }
        }
        return line
    }

    /// Nil while the program runs. 127 if it could not start; above 128 if a signal ended it.
    package var exitStatus: Int32? {
        if status == nil, case let found = ep_exit_status(child, false), found != -1 { status = found }
        return status
    }

    private func receive(into byte: SecretBytes) -> Bool {
        if let early = unread.first {
            unread.removeFirst()
            byte.withUnsafeMutableBytes { $0[0] = early }
            return true
        }
        var request = pollfd(fd: socket.descriptor, events: Int16(POLLIN), revents: 0)
        guard poll(&request, 1, status == nil ? 50 : 0) > 0 else { return false }
        if byte.withUnsafeMutableBytes({ read(socket.descriptor, $0.baseAddress, 1) }) == 1 { return true }
        Host.sleep(seconds: 0.002)
        return false
    }

    /// Waits a moment for output, and says whether any came.
    private func receive() -> Bool {
        var request = pollfd(fd: socket.descriptor, events: Int16(POLLIN), revents: 0)
        guard poll(&request, 1, status == nil ? 50 : 0) > 0 else { return false }
        var piece = Bytes(repeating: 0, count: 1024)
        let length = read(socket.descriptor, &piece, piece.count)
        if length > 0 { unread += piece.prefix(length) } else { Host.sleep(seconds: 0.002) }
        return length > 0
    }
}
