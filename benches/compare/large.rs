//! The cliffs whose sources are too large to keep. They time the compiler, which Go's side
//! leaves out, so what matters is that ten times the source takes at most ten times as long.

pub fn programs() -> Vec<(String, String)> {
    let sized = |name: &str, sizes: [usize; 2], declarations: fn(usize) -> String| {
        sizes.map(|size| {
            let source = format!("package main\n\nimport \"fmt\"\n\n{}", declarations(size));
            (format!("{name}_{size}"), source)
        })
    };
    [
        sized("function", [500, 5000], long_function),
        sized("table", [5000, 50_000], literal_table),
        sized("instances", [50, 500], generic_instances),
    ]
    .concat()
}

fn long_function(lines: usize) -> String {
    let line = |n: usize| {
        let a = n % 8;
        let b = (n * 5 + 3) % 8;
        match n % 4 {
            0 => format!("v{a} = v{a}*31 + v{b} + {n}\n"),
            1 => format!("if v{b}%7 == {} {{ v{a} ^= data[v{b}&63] }}\n", n % 7),
            2 => format!("data[(v{a}+{n})&63] += v{b}\n"),
            _ => format!("for i := range v{b} & 3 {{ v{a} += data[i] }}\n"),
        }
    };
    let body: String = (0..lines).map(line).collect();
    let all = "v0, v1, v2, v3, v4, v5, v6, v7";
    format!(
        "func main() {{\nvar {all} int\ndata := make([]int, 64)\n{body}fmt.Println({all})\n}}\n"
    )
}

fn literal_table(rows: usize) -> String {
    let row = |n: usize| format!("{{\"item{n}\", {}, {n}.5, []int{{{n}, 1}}}},\n", n * 7919 % 1000);
    let rows: String = (0..rows).map(row).collect();
    format!(
        "var table = []struct {{ name string; code int; weight float64; links []int }}{{\n{rows}}}

        func main() {{
            sum := 0
            for _, row := range table {{
                sum += len(row.name) + row.code + int(row.weight) + row.links[0]
            }}
            fmt.Println(sum)
        }}\n"
    )
}

fn generic_instances(count: usize) -> String {
    let types: String =
        (0..count).map(|n| format!("type T{n} struct {{ id int; name{n} string }}\n")).collect();
    let calls: String =
        (0..count).map(|n| format!("sum += distinct(T{n}{{id: {n}}}, T{n}{{}})\n")).collect();
    format!(
        "type Set[T comparable] struct {{ seen map[T]bool; order []T }}

        func (s *Set[T]) Add(value T) {{
            if !s.seen[value] {{
                s.seen[value] = true
                s.order = append(s.order, value)
            }}
        }}

        func distinct[T comparable](values ...T) int {{
            set := Set[T]{{seen: map[T]bool{{}}}}
            for _, value := range values {{
                set.Add(value)
            }}
            return len(set.order)
        }}

        {types}
        func main() {{\nsum := 0\n{calls}fmt.Println(sum)\n}}\n"
    )
}
