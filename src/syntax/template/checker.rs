//! The grammar of a template's actions. While it reads them, it notes what their cost depends on.

use std::collections::BTreeMap;

use super::functions::Language;
use super::lexer::Token;
use super::numbers::{Numbers, Place};
use super::steps::{self, Event};
use super::variables::Variables;
use super::{MAX_DEPTH, Measured, OWN_PREFIX};
use crate::syntax::cost::Cost;
use crate::syntax::{shown, spelling};

const VARIABLES: [&str; 5] = ["$", "$labels", "$value", "$externalLabels", "$externalURL"];
const ALERT_FIELDS: [&str; 4] = ["Labels", "ExternalLabels", "ExternalURL", "Value"];
const HELM_FIELDS: [&str; 3] = ["Values", "Release", "Chart"];
const NOTIFICATION_FIELDS: [&str; 6] =
    ["Alerts", "Annotations", "CommonAnnotations", "CommonLabels", "GroupLabels", "Status"];

/// Text counts too, since a loop writes it out each time.
const BYTES_PER_STEP: usize = 16;
const STEPS_PER_QUERY: u64 = 20;
/// Go searches all variables in scope at each use of one.
const NANOS_PER_SEARCHED_VARIABLE: u64 = 10;

/// An action that awaits its `end`.
struct Block<'a> {
    keyword: &'a str,
    /// How many variables were declared before it.
    variables: usize,
    in_else: bool,
    /// The dot outside it.
    dot: Place,
    /// Of a named template, which sees nothing of what surrounds it.
    name: Option<String>,
    /// How many events came before it.
    events: usize,
    /// What `$` is inside it.
    root: Place,
}

impl Block<'_> {
    fn is_template(&self) -> bool {
        self.name.is_some()
    }

    fn is_loop(&self) -> bool {
        self.keyword == "range" && !self.in_else
    }
}

pub struct Checker<'a> {
    language: Language,
    /// What is left of the current action, last token first.
    tokens: Vec<Token<'a>>,
    variables: Variables<'a>,
    searched_variables: u64,
    blocks: Vec<Block<'a>>,
    numbers: Numbers<'a>,
    dot: Place,
    /// The dot at the top.
    alert: Place,
    absent_field: Option<String>,
    events: Vec<Event>,
    named: BTreeMap<String, Vec<Event>>,
}

impl<'a> Checker<'a> {
    pub fn new(language: Language) -> Self {
        let (mut variables, mut numbers) = (Variables::default(), Numbers::default());
        given_variables(language).iter().for_each(|name| variables.declare(name));
        let alert = numbers.unknown();
        Self {
            language,
            tokens: Vec::new(),
            variables,
            searched_variables: 0,
            blocks: Vec::new(),
            dot: alert,
            alert,
            absent_field: None,
            numbers,
            events: Vec::new(),
            named: BTreeMap::new(),
        }
    }

    /// Reads the next action. `bytes` is its length, with that of the text before it.
    pub fn read(&mut self, tokens: Vec<Token<'a>>, bytes: usize) -> Result<(), String> {
        self.tokens = tokens;
        self.tokens.reverse();
        self.events.push(Event::Steps(1 + (bytes / BYTES_PER_STEP) as u64));
        self.action()
    }

    pub fn finish(self) -> Result<Measured, String> {
        if let Some(block) = self.blocks.last() {
            return Err(format!("invalid template: {{{{ {} }}}} has no {{{{ end }}}}", block.keyword));
        }
        let cost = Cost { rule_nanos: self.searched_variables * NANOS_PER_SEARCHED_VARIABLE, ..Cost::default() };
        let cost = match steps::count(&self.events, &self.named, &self.numbers.largest()) {
            Ok(template_steps) => Cost { template_steps, ..cost },
            Err(excess) => Cost { excess: Some(excess), ..cost },
        };
        Ok(Measured { cost, absent_field: self.absent_field })
    }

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
                self.open(keyword, None)?;
                self.condition(keyword)?;
            }
            Some("else") => self.otherwise()?,
            Some("end") => self.end()?,
            Some(keyword @ ("break" | "continue")) => {
                let mut around = self.blocks.iter().rev().take_while(|block| !block.is_template());
                if !around.any(Block::is_loop) {
                    return Err(format!("{keyword} is outside a range"));
                }
            }
            Some(keyword) => self.named_template(keyword)?,
            None if self.eat(&Token::Comment) => {}
            None => self.pipeline(false, 0).map(drop)?,
        }
        self.eat(&Token::Space);
        if self.tokens.is_empty() { Ok(()) } else { Err("expected }}".into()) }
    }

    fn open(&mut self, keyword: &'a str, name: Option<String>) -> Result<(), String> {
        let (variables, events, dot) = (self.variables.count(), self.events.len(), self.dot);
        if let Some(name) = &name {
            self.dot = self.numbers.argument(name);
        }
        self.blocks.push(Block { keyword, variables, in_else: false, dot, name, events, root: self.dot });
        if self.blocks.len() > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
    }

    /// Reads what follows `if`, `with` or `range`.
    fn condition(&mut self, keyword: &str) -> Result<(), String> {
        let value = self.pipeline(keyword == "range", 0)?;
        if keyword != "if" {
            self.dot = value;
        }
        if keyword == "range" {
            self.events.push(Event::Loop(value));
        }
        Ok(())
    }

    /// Ends the part of `block` that is being read.
    fn leave(&mut self, block: &Block) {
        self.dot = block.dot;
        if block.is_loop() {
            self.events.push(Event::EndLoop);
        }
    }

    fn otherwise(&mut self) -> Result<(), String> {
        let block = self.blocks.pop_if(|block| !block.in_else && !block.is_template());
        let block = block.ok_or("else needs an if, with or range that has no else yet")?;
        self.leave(&block);
        let keyword = block.keyword;
        let chained = keyword != "range" && self.eat_spaced(&Token::Word(keyword));
        self.blocks.push(Block { in_else: !chained, ..block });
        if chained { self.condition(keyword) } else { Ok(()) }
    }

    fn end(&mut self) -> Result<(), String> {
        let block = self.blocks.pop().ok_or("there is nothing to end")?;
        self.leave(&block);
        self.variables.truncate(block.variables);
        if let Some(name) = block.name {
            self.named.insert(name, self.events.split_off(block.events));
        }
        Ok(())
    }

    fn named_template(&mut self, keyword: &'a str) -> Result<(), String> {
        self.eat(&Token::Space);
        let Some(Token::Text(name)) = self.tokens.pop() else { return Err(format!("{keyword} needs a quoted name")) };
        self.eat(&Token::Space);
        if keyword == "block" || (keyword == "template" && !self.tokens.is_empty()) {
            let (value, argument) = (self.pipeline(false, 0)?, self.numbers.argument(&name));
            self.numbers.flow(value, argument);
        }
        if keyword != "define" {
            self.events.push(Event::Call(name.clone()));
        }
        if keyword == "template" {
            return Ok(());
        }
        if keyword == "define" && !self.blocks.is_empty() {
            return Err("define can't be inside another action".into());
        }
        if name.starts_with(OWN_PREFIX) || self.named.insert(name.clone(), Vec::new()).is_some() {
            return Err("a template of this name exists already".into());
        }
        self.open(keyword, Some(name))
    }

    fn pipeline(&mut self, is_range: bool, depth: usize) -> Result<Place, String> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let declared = self.declarations(is_range)?;
        let mut value = self.command(None, depth)?;
        while self.eat(&Token::Symbol('|')) {
            // Go lets a pipeline end with a bar.
            self.eat(&Token::Space);
            if matches!(self.tokens.last(), None | Some(Token::Symbol(')'))) {
                break;
            }
            value = self.command(Some(value), depth)?;
        }
        for name in declared {
            let variable = self.numbers.variable(name);
            self.numbers.flow(value, variable);
        }
        Ok(value)
    }

    /// Reads one stage of a pipeline.
    fn command(&mut self, piped: Option<Place>, depth: usize) -> Result<Place, String> {
        self.eat(&Token::Space);
        if piped.is_some() && self.tokens.last().is_some_and(is_constant) {
            return Err("only a function can follow |".into());
        }
        let returns_an_argument = matches!(self.tokens.last(), Some(Token::Word("and" | "or")));
        let value = self.operand(depth)?;
        let mut arguments = Vec::from_iter(piped);
        while self.eat(&Token::Space) && !matches!(self.tokens.last(), None | Some(Token::Symbol('|' | ')'))) {
            arguments.push(self.operand(depth)?);
        }
        if returns_an_argument {
            arguments.into_iter().for_each(|argument| self.numbers.flow(argument, value));
        }
        Ok(value)
    }

    /// Returns the variables that the pipeline's value goes to.
    fn declarations(&mut self, is_range: bool) -> Result<Vec<&'a str>, String> {
        self.eat(&Token::Space);
        let Some(&Token::Variable(name)) = self.tokens.last() else { return Ok(Vec::new()) };
        self.tokens.pop();
        let names = if is_range && self.eat_spaced(&Token::Symbol(',')) {
            self.eat(&Token::Space);
            match self.tokens.pop() {
                Some(Token::Variable(second)) if self.eat_spaced(&Token::Assign) => vec![name, second],
                _ => return Err("expected range $key, $value := ...".into()),
            }
        } else if self.eat_spaced(&Token::Assign) {
            vec![name]
        } else {
            self.tokens.push(Token::Variable(name));
            Vec::new()
        };
        names.iter().for_each(|name| self.variables.declare(name));
        Ok(names)
    }

    fn operand(&mut self, depth: usize) -> Result<Place, String> {
        let mut value = match self.tokens.pop() {
            Some(Token::Number(number)) => return Ok(self.numbers.written(number)),
            Some(Token::Dot) => return Ok(self.dot),
            Some(token) if is_constant(&token) => return Ok(self.numbers.unknown()),
            Some(Token::Word(name)) => {
                self.language.check_function(name)?;
                self.events.extend((name == "query").then_some(Event::Steps(STEPS_PER_QUERY)));
                self.numbers.unknown()
            }
            Some(Token::Variable(name)) => self.variable(name)?,
            Some(Token::Field(name)) => self.field(self.dot, name),
            Some(Token::Symbol('(')) => {
                let inner = self.pipeline(false, depth + 1)?;
                if !self.eat(&Token::Symbol(')')) {
                    return Err("expected )".into());
                }
                inner
            }
            _ => return Err("expected a value".into()),
        };
        while let Some(&Token::Field(name)) = self.tokens.last() {
            self.tokens.pop();
            value = self.field(value, name);
        }
        Ok(value)
    }

    /// Only the alert's own fields are known. What `range`, `with` and functions give may have any.
    fn field(&mut self, of: Place, name: &str) -> Place {
        if of == self.alert && !ALERT_FIELDS.contains(&name) && self.absent_field.is_none() {
            let fix = match spelling::nearest(name, ALERT_FIELDS) {
                _ if HELM_FIELDS.contains(&name) => "that is Helm's, which has not filled it in".into(),
                _ if NOTIFICATION_FIELDS.contains(&name) => "only Alertmanager's templates have that".into(),
                Some(nearest) => format!("it has .{nearest}"),
                None => format!("a label is {}", shown(&format!("$labels.{name}"))),
            };
            let (name, fields) = (shown(&format!(".{name}")), ALERT_FIELDS.join(", ."));
            self.absent_field = Some(format!("an alert has no field {name}; {fix}. Its fields are .{fields}"));
        }
        self.numbers.unknown()
    }

    fn variable(&mut self, name: &'a str) -> Result<Place, String> {
        self.searched_variables += self.variables.count() as u64;
        let template = self.blocks.iter().rfind(|block| block.is_template());
        match template {
            Some(template) if name == "$" => Ok(template.root),
            None if name == "$" && !self.variables.has_after(given_variables(self.language).len(), name) => {
                Ok(self.alert)
            }
            _ if self.variables.has_after(template.map_or(0, |block| block.variables), name) => {
                Ok(self.numbers.variable(name))
            }
            _ => {
                let fix = match self.language {
                    Language::Prometheus(_) => format!("an alert has {}", VARIABLES[1..].join(", ")),
                    Language::Alertmanager(_) => "a notification has fields such as .CommonLabels and .Alerts".into(),
                };
                Err(format!("variable {} is not defined here; {fix}", shown(name)))
            }
        }
    }
}

fn given_variables(language: Language) -> &'static [&'static str] {
    if matches!(language, Language::Prometheus(_)) { &VARIABLES } else { &VARIABLES[..1] }
}

fn too_deep() -> String {
    format!("nested more than {MAX_DEPTH} deep")
}

fn is_constant(token: &Token) -> bool {
    matches!(token, Token::Number(_) | Token::Dot | Token::Text(_) | Token::Word("true" | "false" | "nil"))
}
