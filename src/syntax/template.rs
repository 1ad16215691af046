//! Checks an alert's Go template as Prometheus does when it loads the rule.

mod lexer;

use std::collections::BTreeSet;

use super::shown;
use super::version::Version;
use lexer::Token;

const MAX_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 50;

const VARIABLES: [&str; 5] = ["$", "$labels", "$value", "$externalLabels", "$externalURL"];
const FUNCTIONS: &str = "and call eq ge gt html index js le len lt ne not or print printf println slice urlquery \
    args externalURL first graphLink humanize humanize1024 humanizeDuration humanizePercentage humanizeTimestamp \
    label match parseDuration pathPrefix query reReplaceAll safeHtml sortByLabel stripDomain stripPort strvalue \
    tableLink title toLower toTime toUpper value";
const NEWER_FUNCTIONS: [(&str, Version); 3] =
    [("now", Version::new(3, 6, 0)), ("toDuration", Version::new(3, 6, 0)), ("urlQueryEscape", Version::new(3, 8, 0))];

pub fn check(text: &str, version: Version) -> Result<(), String> {
    if !text.contains("{{") {
        return Ok(());
    }
    if text.len() > MAX_BYTES {
        return Err(format!("the template is longer than {} KiB; shorten it", MAX_BYTES >> 10));
    }
    let mut checker = Checker {
        version,
        tokens: Vec::new(),
        variables: VARIABLES.into(),
        blocks: Vec::new(),
        names: BTreeSet::new(),
    };
    let mut rest = text;
    while let Some(start) = rest.find("{{") {
        let action = &rest[start..];
        let located = |problem: String| {
            let quoted = action.split_inclusive("}}").next().unwrap_or(action);
            format!("invalid template at {}: {problem}", shown(quoted))
        };
        (checker.tokens, rest) = lexer::action(&action[2..]).map_err(located)?;
        checker.tokens.reverse();
        checker.action().map_err(located)?;
    }
    match checker.blocks.last() {
        Some(block) => Err(format!("invalid template: {{{{ {} }}}} has no {{{{ end }}}}", block.keyword)),
        None => Ok(()),
    }
}

/// An action that awaits its `end`.
struct Block<'a> {
    keyword: &'a str,
    /// How many variables were declared before it.
    variables: usize,
    in_else: bool,
}

impl Block<'_> {
    /// A named template sees nothing of what surrounds it.
    fn is_template(&self) -> bool {
        matches!(self.keyword, "define" | "block")
    }
}

struct Checker<'a> {
    version: Version,
    /// What is left of the current action, last token first.
    tokens: Vec<Token<'a>>,
    variables: Vec<&'a str>,
    blocks: Vec<Block<'a>>,
    names: BTreeSet<String>,
}

impl<'a> Checker<'a> {
    fn eat(&mut self, token: &Token<'a>) -> bool {
        self.tokens.pop_if(|next| next == token).is_some()
    }

    /// Like `eat`, but spaces may come first.
    fn eat_spaced(&mut self, token: &Token<'a>) -> bool {
        let spaced = self.eat(&Token::Space);
        let found = self.eat(token);
        if spaced && !found {
            self.tokens.push(Token::Space);
        }
        found
    }

    fn action(&mut self) -> Result<(), String> {
        let keywords = ["if", "with", "range", "else", "end", "break", "continue", "define", "block", "template"];
        match keywords.into_iter().find(|keyword| self.eat_spaced(&Token::Word(keyword))) {
            Some(keyword @ ("if" | "with" | "range")) => {
                self.open(keyword)?;
                self.pipeline(keyword == "range", 0)?;
            }
            Some("else") => self.otherwise()?,
            Some("end") => {
                let block = self.blocks.pop().ok_or("there is nothing to end")?;
                self.variables.truncate(block.variables);
            }
            Some(keyword @ ("break" | "continue")) => {
                let mut around = self.blocks.iter().rev().take_while(|block| !block.is_template());
                if !around.any(|block| block.keyword == "range" && !block.in_else) {
                    return Err(format!("{keyword} is outside a range"));
                }
            }
            Some(keyword) => self.named_template(keyword)?,
            None if self.eat(&Token::Comment) => {}
            None => self.pipeline(false, 0)?,
        }
        self.eat(&Token::Space);
        if self.tokens.is_empty() { Ok(()) } else { Err("expected }}".into()) }
    }

    fn open(&mut self, keyword: &'a str) -> Result<(), String> {
        self.blocks.push(Block { keyword, variables: self.variables.len(), in_else: false });
        if self.blocks.len() > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
    }

    fn otherwise(&mut self) -> Result<(), String> {
        let block = self.blocks.pop_if(|block| !block.in_else && !block.is_template());
        let block = block.ok_or("else needs an if, with or range that has no else yet")?;
        let chained = block.keyword != "range" && self.eat_spaced(&Token::Word(block.keyword));
        self.blocks.push(Block { in_else: !chained, ..block });
        if chained { self.pipeline(false, 0) } else { Ok(()) }
    }

    fn named_template(&mut self, keyword: &'a str) -> Result<(), String> {
        self.eat(&Token::Space);
        let Some(Token::Text(name)) = self.tokens.pop() else { return Err(format!("{keyword} needs a quoted name")) };
        self.eat(&Token::Space);
        if keyword == "block" || (keyword == "template" && !self.tokens.is_empty()) {
            self.pipeline(false, 0)?;
        }
        if keyword == "template" {
            return Ok(());
        }
        if keyword == "define" && !self.blocks.is_empty() {
            return Err("define can't be inside another action".into());
        }
        // Prometheus gives the alert's own template a name with this prefix.
        if name.starts_with("__alert_") || !self.names.insert(name) {
            return Err("a template of this name exists already".into());
        }
        self.open(keyword)
    }

    fn pipeline(&mut self, is_range: bool, depth: usize) -> Result<(), String> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        self.declarations(is_range)?;
        let mut is_first = true;
        loop {
            self.eat(&Token::Space);
            if self.operand(depth)? && !is_first {
                return Err("only a function can follow |".into());
            }
            while self.eat(&Token::Space) && !matches!(self.tokens.last(), None | Some(Token::Symbol('|' | ')'))) {
                self.operand(depth)?;
            }
            if !self.eat(&Token::Symbol('|')) {
                return Ok(());
            }
            // Go lets a pipeline end with a bar.
            self.eat(&Token::Space);
            if matches!(self.tokens.last(), None | Some(Token::Symbol(')'))) {
                return Ok(());
            }
            is_first = false;
        }
    }

    fn declarations(&mut self, is_range: bool) -> Result<(), String> {
        self.eat(&Token::Space);
        let Some(&Token::Variable(name)) = self.tokens.last() else { return Ok(()) };
        self.tokens.pop();
        if is_range && self.eat_spaced(&Token::Symbol(',')) {
            self.eat(&Token::Space);
            match self.tokens.pop() {
                Some(Token::Variable(second)) if self.eat_spaced(&Token::Assign) => {
                    self.variables.extend([name, second])
                }
                _ => return Err("expected range $key, $value := ...".into()),
            }
        } else if self.eat_spaced(&Token::Assign) {
            self.variables.push(name);
        } else {
            self.tokens.push(Token::Variable(name));
        }
        Ok(())
    }

    /// Returns whether the operand is a constant.
    fn operand(&mut self, depth: usize) -> Result<bool, String> {
        match self.tokens.pop() {
            Some(Token::Constant | Token::Text(_) | Token::Word("true" | "false" | "nil")) => return Ok(true),
            Some(Token::Word(name)) => self.function(name)?,
            Some(Token::Variable(name)) => self.variable(name)?,
            Some(Token::Field) => {}
            Some(Token::Symbol('(')) => {
                self.pipeline(false, depth + 1)?;
                if !self.eat(&Token::Symbol(')')) {
                    return Err("expected )".into());
                }
            }
            _ => return Err("expected a value".into()),
        }
        while self.eat(&Token::Field) {}
        Ok(false)
    }

    fn function(&self, name: &str) -> Result<(), String> {
        match NEWER_FUNCTIONS.iter().find(|(newer, _)| *newer == name) {
            Some((_, since)) if self.version < *since => {
                Err(format!("function {name} needs Prometheus {since}, and this is {}", self.version))
            }
            None if !FUNCTIONS.split(' ').any(|known| known == name) => {
                Err(format!("Prometheus has no template function {}", shown(name)))
            }
            _ => Ok(()),
        }
    }

    fn variable(&self, name: &str) -> Result<(), String> {
        let first = self.blocks.iter().rfind(|block| block.is_template()).map_or(0, |block| block.variables);
        if name == "$" || self.variables[first..].contains(&name) {
            return Ok(());
        }
        Err(format!("variable {} is not defined here; an alert has {}", shown(name), VARIABLES[1..].join(", ")))
    }
}

fn too_deep() -> String {
    format!("nested more than {MAX_DEPTH} deep")
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION: Version = Version::new(3, 5, 3);

    #[test]
    fn accepts_valid_templates() {
        for text in [
            "plain }} text",
            r#"{{ $labels.pod }} at {{ $value | humanize }}, {{- printf "%.2f}}" .Value -}} {{/* note */}}"#,
            r#"{{ range $i, $s := query "up" }}{{ if eq $i 0 }}{{ break }}{{ else if $s }}a{{ else }}b{{ end }}{{ end }}"#,
            r#"{{ define "a" }}{{ $.x }}{{ end }}{{ template "a" (args 1 -2.5 'c').arg0 }}{{ $v := 1 }}{{ $v = 2 }}"#,
        ] {
            assert_eq!(check(text, VERSION), Ok(()));
        }
    }

    #[test]
    fn names_what_is_wrong() {
        for (text, message) in [
            ("{{ shout $value }}", "no template function \"shout\""),
            ("{{ $label.pod }}", "\"$label\" is not defined"),
            ("{{ if 1 }}{{ $a := 1 }}{{ end }}{{ $a }}", "\"$a\" is not defined"),
            ("{{ define \"a\" }}{{ $value }}{{ end }}", "not defined"),
            ("{{ if $value }}a", "has no {{ end }}"),
            ("{{ end }}", "nothing to end"),
            ("{{ $labels.a-b }}", "index"),
            ("{{ $value", "no }}"),
            ("{{ now }}", "needs Prometheus 3.6.0"),
            (&format!("{{{{ {} }}}}", "(".repeat(50_000)), "nested"),
        ] {
            let error = check(text, VERSION).unwrap_err();
            assert!(error.contains(message), "{error}");
        }
        assert_eq!(check("{{ now }}", Version::new(3, 13, 2)), Ok(()));
    }
}
