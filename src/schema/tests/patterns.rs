use super::*;

fn with_pattern(pattern: &str) -> Arc<Schema> {
    compile(&format!(r#"{{"pattern":{}}}"#, as_string(pattern)))
}

#[test]
fn patterns_match_as_in_their_own_dialect() {
    assert_table(
        r#"
        ^\d\w\s.$ | ["1a x","٣a x","1é x","1a \r","1a\u00a0😀"] | ynnny
        \bcat\b | ["a cat.","cats","écat"] | yny
        ^\d{2}\:\_\-\ \#$ | ["09:_- #","09"] | yn
        ^[\w-.]+$ | ["a-b.c","a b"] | yn
        ^[a-z[\]]+$ | ["a[]","a("] | yn
        ^[]a]+$ | ["]a","b"] | yn
        ^[^]$ | ["\n",""] | yn
        ^[a&&b~~+--]+$ | ["&~,","c"] | yn
        ^{a}]{$ | ["{a}]{","a"] | yn
        ^a{,2}$ | ["","aa","aaa"] | yyn
        ^[[:alpha:]]+[[:digit:]]$ | ["ab1","a:"] | yn
        ^\p{Lu}\P{L}\pN\p{Script=Greek}$ | ["É-1α","é-1α"] | yn
        ^\ud83d\ude00\u{1F600}\U0001F600\x{1F600}\x41\cJ\0$ | ["😀😀😀😀A\n\u0000","a"] | yn
        ^[\u0000-\udfff]$ | ["a","\ue000"] | yn
        (?i)\A(?P<x>[a-f])(?P=x)\Z | ["aa","Ab","aa\n"] | ynn
        ^(?<x>a)?b\k<x>\1$ | ["abaa","b","ab"] | yyn
        (?s)^a.b$ | ["a\nb"] | y
        ^(?i:a)b(?#note)$ | ["Ab","AB"] | yn
        (?x) ^a \  b+ $ # note | ["a bb","ab"] | yn
        ^\Qa.b\E\h++(?>c)$ | ["a.b \tc","axb c"] | yn
        ^(?=.*\d)(?!.*--).{3,}$ | ["ab1","abc","a--1","a1"] | ynnn
        ^(?!a)b|c | ["b","ac","ab"] | yyn
        (?m)^(?=a)b | ["a\nb"] | n
        (?<!a)b\b | ["cb","ab"] | yn
        ^.{1,5000}$ | ["a",""] | yn
        "#,
        |row| verdicts(&with_pattern(row[0]), row[1]),
    );
}

#[test]
fn lookaheads_after_the_anchor_need_no_backtracking_and_no_length_limit() {
    let schema = with_pattern(r"^(?!\.)(?!.*\.\.)[a-z.]+$");
    assert!(!schema.is_costly());
    assert!(schema.matches(&as_string(&"ab.".repeat(100_000))));
    assert!(!schema.matches(&as_string(&("ab.".repeat(100_000) + "."))));
}

#[test]
fn large_counts_are_exact_at_their_ends_and_take_little_memory() {
    for (pattern, letter, min, max) in [
        (r"^[\p{L} ]{1,500}$", "é", 1, 500),
        (r"^.{1,65535}$", "😀", 1, 65_535),
        (r"^[\s\S]{0,10000}$", "\n", 0, 10_000),
        (r"^[\p{L}\p{N}\s]{3,1000}$", "字", 3, 1000),
        (r"^\w{20000}$", "_", 20_000, 20_000),
        (r"^(.|\n){2,30000}$", "\n", 2, 30_000),
        (r"(?i)^(?!\s*$)[a-zé]{1,20000}$", "É", 1, 20_000),
        (r"(?=^.{5,20000}$)\p{L}+(?<!x)$", "é", 5, 20_000),
        (r"^(\p{L}{2,40} ?){1,20}$", "é", 2, 800),
    ] {
        let schema = with_pattern(pattern);
        assert!(
            !schema.is_costly() && schema.weight() < 64 * 1024,
            "{pattern}"
        );
        for length in [min.max(1) - 1, min, max, max + 1] {
            assert_eq!(
                schema.matches(&as_string(&letter.repeat(length))),
                (min..=max).contains(&length),
                "{pattern} on {length}"
            );
        }
    }
    assert_eq!(
        verdicts(&with_pattern(".{1,65535}"), r#"["","\n","\na"]"#),
        "nny"
    );
}

#[test]
fn large_counts_compile_in_keys_and_beside_backreferences() {
    let keys =
        compile(r#"{"patternProperties":{"^\\p{L}{1,900}$":{}},"additionalProperties":false}"#);
    let repeated = with_pattern(r"^(.)\1\p{L}{1,898}$");
    for length in [900, 901] {
        let text = as_string(&"é".repeat(length));
        assert_eq!(keys.matches(&format!("{{{text}:1}}")), length == 900);
        assert_eq!(repeated.matches(&text), length == 900);
    }
}

#[test]
fn counts_that_multiply_are_refused() {
    for pattern in [
        "(a{1000}){1000}",
        "((a{1,100}){1,100}){1,100}",
        "(ab){999999999}",
    ] {
        let error = crate::schema::Pattern::new(pattern).err().unwrap();
        assert!(error.to_string().contains("too large"), "{pattern}");
    }
}

#[test]
fn counting_stops_when_the_budget_is_spent() {
    let pattern = crate::schema::Pattern::new(r"\p{L}{1,900}!").unwrap();
    let text = "a".repeat(100_000) + "!";
    assert!(pattern.is_match(&text));
    let run = || pattern.is_match(&text);
    let (matched, stop) = crate::schema::budget::within(std::time::Duration::ZERO, run);
    assert!(!matched && stop.is_some());
}

fn random_pattern(random: &mut fastrand::Rng, depth: usize) -> String {
    let mut pattern = String::new();
    for _ in 0..random.usize(1..4) {
        let mut inner = || random_pattern(&mut random.fork(), depth - 1);
        let inner = (depth > 0).then(|| (inner(), inner()));
        let atom = match (random.usize(..12), inner) {
            (0, _) => {
                pattern += random
                    .choice(["^", "$", r"\b", "(?<=a)", "(?<!b→)"])
                    .unwrap();
                continue;
            }
            (1, Some((body, _))) => {
                pattern += &format!("(?{}{body})", random.choice(["=", "!"]).unwrap());
                continue;
            }
            (2, Some((body, _))) => format!("({body})"),
            (3 | 4, Some((first, second))) => format!("(?:{first}|{second})"),
            _ => random
                .choice(["a", "b", "→", ".", "[ab]", "[^a]"])
                .unwrap()
                .to_owned(),
        };
        let counts = ["", "", "", "?", "*", "+", "{2}", "{0,2}", "{2,3}?", "{2,}"];
        pattern += &(atom + random.choice(counts).unwrap());
    }
    pattern
}

#[test]
fn counting_agrees_with_the_usual_engines() {
    use crate::schema::Pattern;
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..400 {
        let body = random_pattern(&mut random, 2);
        let (start, end) = [("^", "$"), ("", ""), ("^", ""), ("", "$")][round % 4];
        let usual = Pattern::new(&format!("{start}(?:{body}){end}")).unwrap();
        // No text here is long enough for the second branch, which only chooses the matcher.
        let counting = Pattern::new(&format!("{start}(?:{body}|.{{99999}}){end}")).unwrap();
        assert!(!counting.backtracks(), "{body}");
        for _ in 0..30 {
            let text: String = (0..random.usize(..8))
                .filter_map(|_| random.choice(['a', 'a', 'b', '→']))
                .collect();
            let expected = usual.is_match(&text);
            assert_eq!(
                counting.is_match(&text),
                expected,
                "{} on {text}",
                usual.source
            );
        }
    }
}
