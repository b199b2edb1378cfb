#if os(Linux)
import Testing

/// The project's own scripts.
struct ToolingTests {
    @Test(arguments: ["", "exit 0"]) func setUpStartsNoServiceAndRestoresThePolicy(own: String) throws {
        let box = try Sandbox()
        box.environment["POLICY_RC_D"] = box.path("policy")
        if !own.isEmpty { try box.write("policy", own) }
        let asked = try box.attempt(["\(Project.root)/scripts/without-services", "./policy"])
        #expect(asked.status == 101)
        #expect(try box.attempt("cat policy*").text == own)
    }

    @Test(arguments: [
        ("echo Test run with 1 test passed", "passed"),
        ("echo 'Test one() skipped'; echo Test run with 1 test passed", "skipped"),
        ("echo Test run with 1 test passed; exit 1", "failed"),
        ("echo Test run with 0 tests passed", "failed"),
        ("exit 0", "failed"),
    ])
    func aShardsEndIsJudged(ending: String, verdict: String) throws {
        let box = try Sandbox()
        let listing = "echo 'Tests.Suite/one()'; echo 'Tests.SlowSuite/two()'"
        try box.writeScript("tests", "case $* in *--list-tests) \(listing) ;; *) \(ending) ;; esac")
        try box.shell("python3 '\(Project.root)/scripts/shards.py' --tally tally --times times --quick ./tests")
        #expect(try box.shell("cat tally").text == "\(verdict) Suite/one()")
    }
}
#endif
