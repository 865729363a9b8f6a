//! Divides a file's functions into blocks, whose statements all run if the first does. They have the
//! bounds that Go gives them, so that profiles of the two can be merged.

use super::literals;
use crate::source::{SourceFile, Span};
use crate::syntax::ast::{self, Decl, ExprKind, File, FuncLit, If, Item, Stmt, StmtKind};
use crate::syntax::lexer::{Lexeme, Token, tokenize};

pub struct Block {
    pub span: Span,
    pub statements: usize,
    pub counter_at: u32,
}

pub struct Blocks {
    /// In source order.
    pub blocks: Vec<Block>,
    /// The braces that make room for a counter between `else` and `if`, with their offsets.
    pub insertions: Vec<(u32, String)>,
    lexemes: Vec<Lexeme>,
}

impl Blocks {
    pub fn of(file: &File, source: &SourceFile) -> Blocks {
        let lexemes = tokenize(&source.text, source.span.start);
        let mut found = Blocks { blocks: Vec::new(), insertions: Vec::new(), lexemes };

        // No test runs a script's statements, and below the first one `var` is a statement too.
        let mut is_among_statements = false;
        for item in &file.items {
            match item {
                Item::Func(func) if !func.name.name.is_blank() => {
                    func.body.iter().for_each(|body| found.braces(body));
                }
                Item::Decl(Decl::Var(specs)) if !is_among_statements => {
                    found.functions(&literals::of_variables(specs));
                }
                Item::Stmt(_) => is_among_statements = true,
                _ => {}
            }
        }
        found.blocks.sort_by_key(|block| block.span);
        found
    }

    fn functions(&mut self, literals: &[&FuncLit]) {
        literals.iter().for_each(|literal| self.braces(&literal.body));
    }

    fn braces(&mut self, body: &ast::Block) {
        self.braces_from(body.span.start, body);
    }

    /// The first block begins at `start`. It takes in the closing brace, if it is the only one.
    fn braces_from(&mut self, start: u32, body: &ast::Block) {
        let start = if body.stmts.is_empty() { start + 1 } else { start };
        let first = Block {
            span: Span::new(start, body.span.end),
            statements: 0,
            counter_at: body.span.start + 1,
        };
        self.list(first, &body.stmts, true);
    }

    fn clause(&mut self, heading: Span, body: &[Stmt]) {
        let first = Block {
            span: Span::new(heading.end, heading.end),
            statements: 0,
            counter_at: heading.end,
        };
        self.list(first, body, false);
    }

    /// `first` is the block that is open before the statements.
    fn list(&mut self, first: Block, statements: &[Stmt], keeps_first_end: bool) {
        let mut open = Some((first, keeps_first_end));
        for mut statement in statements {
            loop {
                let start = statement.span.start;
                let new = Block { span: Span::new(start, start), statements: 0, counter_at: start };
                let (mut block, keeps_end) = open.take().unwrap_or((new, false));
                block.statements += 1;

                // A `goto` may come to a label, so a block starts behind it. But the label of a loop or
                // a switch has to stay where it is.
                if let StmtKind::Labeled { stmt, .. } = &statement.kind
                    && !takes_label(stmt)
                {
                    self.close(block, start);
                    statement = stmt;
                    if matches!(stmt.kind, StmtKind::Empty) {
                        break;
                    }
                    continue;
                }

                match self.statement(statement) {
                    Some(end) => self.close(block, end),
                    None => {
                        if !keeps_end {
                            block.span.end = statement.span.end;
                        }
                        open = Some((block, keeps_end));
                    }
                }
                break;
            }
        }
        self.blocks.extend(open.map(|(block, _)| block));
    }

    fn close(&mut self, block: Block, end: u32) {
        if block.span.start != end {
            self.blocks.push(Block { span: Span::new(block.span.start, end), ..block });
        }
    }

    /// Finds the blocks within a statement. If it ends the block that it is in, returns where.
    fn statement(&mut self, statement: &Stmt) -> Option<u32> {
        let literals = literals::of_statement(statement);
        self.functions(&literals);

        let Span { start, end } = statement.span;
        let own_end = match &statement.kind {
            StmtKind::Labeled { stmt, .. } => self.statement(stmt),
            StmtKind::Block(body) => Some(self.body(body)),
            StmtKind::For(it) => Some(self.body(&it.body)),
            StmtKind::Range(it) => Some(self.body(&it.body)),
            StmtKind::If(it) => Some(self.conditional(it)),
            StmtKind::Switch(it) => {
                let init_end = it.init.as_ref().map_or(start, |init| init.span.end);
                Some(self.cases(it.tag.as_ref().map_or(init_end, |tag| tag.span.end), &it.clauses))
            }
            StmtKind::TypeSwitch(it) => Some(self.cases(it.subject.span.end, &it.clauses)),
            StmtKind::Select(clauses) => {
                for clause in clauses {
                    clause
                        .comm
                        .iter()
                        .for_each(|comm| self.functions(&literals::of_statement(comm)));
                    self.clause(clause.span, &clause.body);
                }
                Some(self.next(Token::OpenBrace, start).start)
            }
            StmtKind::Break(_)
            | StmtKind::Continue(_)
            | StmtKind::Goto(_)
            | StmtKind::Fallthrough => Some(end),
            _ => is_panic(statement).then_some(end),
        };
        literals.first().map(|literal| literal.body.span.start).or(own_end)
    }

    // Each of these returns where the statement's first brace is.

    fn body(&mut self, body: &ast::Block) -> u32 {
        self.braces(body);
        body.span.start
    }

    fn cases(&mut self, header_end: u32, clauses: &[ast::CaseClause]) -> u32 {
        for clause in clauses {
            self.functions(&literals::of_expressions(&clause.values));
            self.clause(clause.span, &clause.body);
        }
        self.next(Token::OpenBrace, header_end).start
    }

    fn conditional(&mut self, statement: &If) -> u32 {
        if let Some(otherwise) = &statement.otherwise {
            let start = self.next(Token::Else, statement.then.span.end).end;
            if let StmtKind::Block(body) = &otherwise.kind {
                self.braces_from(start, body);
            } else {
                self.insertions.extend([(start, "{".into()), (otherwise.span.end, "}".into())]);
                let first =
                    Block { span: Span::new(start, start), statements: 0, counter_at: start };
                self.list(first, std::slice::from_ref(otherwise), false);
            }
        }
        self.body(&statement.then)
    }

    /// The first such token from `offset` on.
    fn next(&self, token: Token, offset: u32) -> Span {
        let rest = &self.lexemes[self.lexemes.partition_point(|it| it.span.start < offset)..];
        rest.iter().find(|it| it.token == token).expect("the parser has seen it").span
    }
}

/// Whether `break` can name the statement.
fn takes_label(statement: &Stmt) -> bool {
    use StmtKind::*;
    matches!(statement.kind, For(_) | Range(_) | Switch(_) | TypeSwitch(_) | Select(_))
}

fn is_panic(statement: &Stmt) -> bool {
    let StmtKind::Expr(expr) = &statement.kind else { return false };
    matches!(&expr.kind, ExprKind::Call { callee, .. } if callee.as_ident().is_some_and(|it| it.name == "panic"))
}
