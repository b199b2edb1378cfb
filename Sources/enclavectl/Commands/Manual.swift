extension Command {
    static let manual = Command(
        name: "manual", summary: "Print the man page or a shell's completion",
        operands: [.oneOf(["man", "bash", "zsh"])],
        details: "`make install` puts all three in place."
    ) { call in
        Report(document: ["bash": Completion.bash, "zsh": Completion.zsh][call.operands[0]] ?? ManPage.text)
    }
}
