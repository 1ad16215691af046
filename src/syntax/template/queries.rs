//! The PromQL that a template runs with `query`.

use super::lexer::{self, Token};

const QUERY: Token = Token::Word("query");

/// Puts `rewrite` of each query in its place. One that is put together as the template runs can't be rewritten.
pub fn rewrite_queries(text: &str, rewrite: impl Fn(&str) -> Result<String, String>) -> Result<String, String> {
    if !text.contains("query") {
        return Ok(text.into());
    }
    let (mut rest, mut out, mut copied) = (text, String::new(), 0);
    while let Some(start) = rest.find("{{") {
        let (mut tokens, after) = lexer::located(&rest[start + 2..])?;
        tokens.retain(|(token, _)| *token != Token::Space);
        let kinds = Vec::from_iter(tokens.iter().map(|(token, _)| token));
        for call in (0..kinds.len()).filter(|index| *kinds[*index] == QUERY) {
            let Some((Token::Text(query), left)) = literal_of(&kinds, call).map(|index| &tokens[index]) else {
                return Err("query takes only one quoted expression here, as in query \"up\"".into());
            };
            // JSON's escapes are among Go's.
            let quoted = serde_json::Value::from(rewrite(query)?).to_string();
            out.extend([&text[copied..text.len() - left.before], &quoted]);
            copied = text.len() - left.after;
        }
        rest = after;
    }
    Ok(out + &text[copied..])
}

/// The index of what must be the only argument of the `query` at `call`.
fn literal_of(tokens: &[&Token], call: usize) -> Option<usize> {
    let ends_command = |index: usize| matches!(tokens.get(index), None | Some(Token::Symbol('|' | ')')));
    let starts_pipeline = |index: usize| {
        let before = index.checked_sub(1).map(|index| tokens[index]);
        matches!(before, None | Some(Token::Symbol('(') | Token::Assign | Token::Word("if" | "with" | "range")))
    };
    if starts_pipeline(call) {
        return (call + 1 < tokens.len() && ends_command(call + 2)).then_some(call + 1);
    }
    let piped = call.checked_sub(2).filter(|_| *tokens[call - 1] == Token::Symbol('|'));
    piped.filter(|piped| starts_pipeline(*piped) && ends_command(call + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(text: &str) -> Result<String, String> {
        rewrite_queries(text, |query| Ok(format!("<{query}>")))
    }

    #[test]
    fn a_quoted_query_is_rewritten_wherever_it_stands() {
        for text in [
            "a query {{ $labels.query }} {{/* query */}} {{ `query` }}",
            "{{ query Q | first | value }} and {{- with query Q -}}{{ end }}",
            "{{ range $s := query Q }}{{ (query Q).a }}{{ else if Q | query }}{{ end }}",
            "{{ Q|query|first }}",
        ] {
            assert_eq!(rewritten(&text.replace('Q', "`u\"p`")), Ok(text.replace('Q', r#""<u\"p>""#)));
        }
    }

    #[test]
    fn a_query_that_is_put_together_is_refused() {
        for text in [
            "{{ printf `%s` `up` | query }}",
            "{{ print `up` | query }}",
            "{{ query (print `up`) }}",
            "{{ $q := `up` }}{{ query $q }}",
            "{{ $labels.q | query `up` }}",
            "{{ `a` | print | query }}",
            "{{ query }}",
            "{{ 1i }}{{ query `up` }}",
        ] {
            assert!(rewritten(text).is_err(), "{text}");
        }
    }
}
