/// A line on the terminal that shows that long work goes on. Work that is soon done shows nothing.
final class Progress: @unchecked Sendable {
    private static let quietSeconds = 1.0
    private static let tickSeconds = 0.25
    private static let clearLine = "\r\u{1B}[K"
    private static let lock = Lock()
    private nonisolated(unsafe) static var isOnScreen = false

    private let title: String
    private let start = Host.uptime
    private var count = ""
    private var isDone = false

    /// The body must not prompt.
    static func showing<Result>(_ title: String, _ body: (Progress) throws -> Result) rethrows -> Result {
        let progress = Progress(title)
        if isatty(STDERR_FILENO) == 1, !Report.wantsJSON { progress.startTicking() }
        defer {
            lock.withLock { progress.isDone = true }
            makingRoom {}
        }
        return try body(progress)
    }

    /// Takes the line away for as long as something else is written.
    static func makingRoom(_ body: () throws -> Void) rethrows {
        try lock.withLock {
            if exchange(&isOnScreen, with: false) { write(clearLine) }
            try body()
        }
    }

    func advance(to done: Int, of total: Int) { Self.lock.withLock { count = ", \(done) of \(total)" } }

    private init(_ title: String) { self.title = title }

    private func startTicking() {
        let context = Unmanaged.passRetained(self)
        let started = ep_start_thread(
            {
                $0.map { Unmanaged<Progress>.fromOpaque($0).takeRetainedValue() }?.tick()
                return nil
            }, context.toOpaque())
        if !started { context.release() }
    }

    private func tick() {
        Host.sleep(seconds: Self.quietSeconds)
        while Self.lock.withLock(draw) { Host.sleep(seconds: Self.tickSeconds) }
    }

    /// False once the work is done.
    private func draw() -> Bool {
        guard !isDone else { return false }
        Self.write("\(Self.clearLine)\(title)\(count) (\(Int(Host.uptime - start)) s)")
        Self.isOnScreen = true
        return true
    }

    private static func write(_ text: String) {
        try? File(descriptor: dup(STDERR_FILENO), path: "standard error").write(Bytes(text.utf8))
    }
}
