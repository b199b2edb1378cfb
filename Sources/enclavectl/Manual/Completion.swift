/// Shell completion for commands, options and their choices. The bash one keeps to version 3.2, which macOS has.
enum Completion {
    static var bash: String {
        let allOptions = Option.global + Command.all.flatMap(\.ownOptions)
        let withValues = Set(allOptions.filter { $0.value != nil }.map { "--\($0.name)" }).sorted()
        let choices = Command.all.flatMap { command in
            command.ownOptions.compactMap { option in
                option.value.flatMap {
                    $0.choices.isEmpty
                        ? nil
                        : "    '\(command.name) --\(option.name)') words='\($0.choices.joined(separator: " "))' ;;"
                }
            }
        }
        let words = Command.all.map { command in
            let offered =
                command.operands.flatMap(\.value.choices) + (command.ownOptions + Option.global).map { "--\($0.name)" }
            return "    '\(command.name) ') words='\(offered.joined(separator: " "))' ;;"
        }
        let first = Command.all.map(\.name) + Option.global.map { "--\($0.name)" }
        return """
            # shellcheck shell=bash
            _enclavectl() {
              local command='' option='' words='' word current=${COMP_WORDS[COMP_CWORD]}
              for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
                if [[ -n $option ]]; then
                  option=''
                  continue
                fi
                case $word in
                  \(withValues.joined(separator: "|"))) option=$word ;;
                  -*) ;;
                  *) command=${command:-$word} ;;
                esac
              done
              case "$command $option" in
                ' ') words='\(first.joined(separator: " "))' ;;
            \((choices + words).joined(separator: "\n"))
              esac
              COMPREPLY=()
              while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen -W "$words" -- "$current")
            }
            complete -o default -F _enclavectl enclavectl

            """
    }

    static var zsh: String {
        let cases = Command.all.map { command in
            let operands = command.operands.map { "\($0.isRequired ? "" : ":"):\(action($0.value))".shellWord }
            return
                "  \(command.name)) _arguments $global \((command.ownOptions.map(specification) + operands).joined(separator: " ")) ;;"
        }
        return """
            #compdef enclavectl
            local context state state_descr line
            local -A opt_args
            local -a global=(\(Option.global.map(specification).joined(separator: " ")))
            local -a subcommands=(\(Command.all.map { "\($0.name):\($0.summary)".shellWord }.joined(separator: " ")))
            _arguments $global '1: :{_describe command subcommands}' '*:: :->operands'
            [[ $state == operands ]] && case $words[1] in
            \(cases.joined(separator: "\n"))
            esac

            """
    }

    private static func specification(_ option: Option) -> String {
        let value = option.value.map { ":\(action($0))" } ?? ""
        return "\(option.isRepeatable ? "*" : "")--\(option.name)[\(option.help.escaping("[]:"))]\(value)".shellWord
    }

    private static func action(_ value: Value) -> String {
        switch value {
        case .text(let name): "\(name): "
        case .file(let name): "\(name):_files"
        case .choice(_, let choices): "choice:(\(choices.joined(separator: " ")))"
        }
    }
}
