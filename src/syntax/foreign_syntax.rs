//! Hints for syntax that people bring from other languages, or guess at.

/// `line` is the text of each token of a line, through the one at which parsing stopped.
pub fn hint(line: &[&str]) -> Option<&'static str> {
    const FUNCTION: &str = "a function is declared as `func name(a int) (int, error) { … }`";
    Some(match line {
        ["while", ..] | [.., "while"] => "Go's only loop is for: `for condition { … }`",
        ["for", "(", ..] => "the clauses of a for statement stand without parentheses",
        ["for", .., "in" | "of" | ":"] => "write `for index, element := range list { … }`",
        ["for", .., ":="] => "to declare several variables, write `i, j := 0, 1`",
        ["for", .., "++" | "--", ","] => "to change several variables, write `i, j = i+1, j-1`",
        ["if" | "for" | "switch", .., "}", "{" | ";" | "."] => {
            "a composite literal before the opening brace needs parentheses around it"
        }
        [.., "elif" | "elsif" | "elseif"] => "write `else if`",
        ["try", ..] | [.., "}", "catch"] => {
            "Go has no exceptions: a function returns an error, and its caller tests it"
        }
        [.., "and" | "or"] | [.., "not", _] => "Go's logical operators are &&, || and !",
        [.., "==" | "!=", "="] => "Go compares with == and !=",
        [.., "++" | "--"] => "x++ and x-- are statements, and the operator comes last",
        ["def" | "function" | "fn" | "fun" | "void" | "public" | "static", name @ ..]
            if name.len() <= 1 =>
        {
            FUNCTION
        }
        ["func", .., ")", "-" | ":"] | ["func", .., ")", _, ","] => FUNCTION,
        ["func", _, "<"] | ["type", _, "<"] => "type parameters stand in brackets: `[T any]`",
        [.., "-", ">"] => "a field is selected with a dot, and a value is sent with <-",
        ["class" | "struct"] | ["class" | "struct", _] | ["type", _, "{"] => {
            "a struct is declared as `type Name struct { … }`"
        }
        ["let" | "val" | "auto" | "int" | "float" | "double" | "string" | "bool", _]
        | ["var", _, ":" | ":="] => "a variable is declared as `x := 1` or `var x int = 1`",
        ["const", _, ":" | ":="] => "a constant is declared as `const x = 1`",
        [.., "new", _] => "a value is made with `T{…}`, and a pointer to one with `&T{…}`",
        [.., "=" | ":=", "{"] | [.., "=" | ":=" | "(", "[", _, ","] | ["var", .., "{"] => {
            "a list of values follows its type: `x := []int{1, 2}`"
        }
        ["import"] => "imports stand at the top level of a file",
        ["import", ..] => "a path stands in double quotes, and a group has one on each line",
        ["."] => "to continue a line, leave the dot at its end",
        _ => return None,
    })
}
