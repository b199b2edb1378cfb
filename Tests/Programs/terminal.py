"""Runs a command in a pseudo-terminal: terminal.py [PROMPT ANSWER]... -- COMMAND...

Prints all that the terminal showed, then whether its echo is on, and exits as the command did.
"""

import os
import pty
import sys
import termios

split = sys.argv.index("--")
script, command = sys.argv[1:split], sys.argv[split + 1 :]
child, terminal = pty.fork()
if child == 0:
    termios.tcsetwinsize(0, (30, 120))
    os.execvp(command[0], command)

shown, answered = b"", 0
try:
    while piece := os.read(terminal, 4096):
        shown += piece
        if script and script[0].encode() in shown[answered:]:
            os.write(terminal, script[1].encode())
            script, answered = script[2:], len(shown)
except OSError:
    pass
sys.stdout.buffer.write(shown + (b"\necho on" if termios.tcgetattr(terminal)[3] & termios.ECHO else b"\necho off"))
sys.exit(abs(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))
