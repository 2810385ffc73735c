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
