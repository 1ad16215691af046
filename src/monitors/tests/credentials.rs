use super::*;

fn tls(cert: &str, key: &str) -> Result<Compiled, Faults> {
    endpoint(&format!(
        "tlsConfig: {{cert: {{secret: {{name: keys, key: {cert}}}}}, keySecret: {{name: keys, key: {key}}}}}"
    ))
}

#[test]
fn credentials_are_inlined_but_never_debug_printed() {
    let compiled =
        endpoint("basicAuth: {username: {name: keys, key: user}, password: {name: keys, key: password}}").unwrap();
    assert_eq!(first_job(&compiled)["basic_auth"], json!({"username": "admin", "password": PASSWORD}));
    assert!(!format!("{compiled:?}").contains(PASSWORD));
    let compiled = endpoint("bearerTokenSecret: {name: keys, key: token}").unwrap();
    assert_eq!(first_job(&compiled)["authorization"], json!({"credentials": PASSWORD}));
}

#[test]
fn every_reference_is_asked_for_though_some_are_missing() {
    let cluster = Cluster::default();
    let spec = value(
        "{selector: {}, endpoints: [{interval: x, tlsConfig: {ca: {configMap: {name: a, key: k}}}}, \
         {basicAuth: {username: {name: b, key: k}, password: {name: c, key: k}}}]}",
    );
    let result = compile(MonitorKind::ServiceMonitor, "shop", "web", &spec.to_string(), &cluster.context(false));
    assert_refused(result, "spec.endpoints[0].tlsConfig.ca.configMap: ConfigMap shop/a does not exist");
    let asked: Vec<_> = cluster.0.take().into_iter().map(|asked| format!("{:?} {}", asked.kind, asked.name)).collect();
    assert_eq!(asked, ["ConfigMap a", "Secret b", "Secret c"]);
}

#[test]
fn unusable_references_are_refused() {
    for (fields, expected) in [
        ("bearerTokenSecret: {name: keys, key: nope}", "Secret shop/keys has no key \"nope\""),
        ("bearerTokenSecret: {name: keys, key: binary}", "is not UTF-8"),
        ("bearerTokenSecret: {name: ../ops/keys, key: token}", "is not a valid name"),
        ("basicAuth: {password: hunter2}", "password: must be a map"),
        ("basicAuth: {username: {name: keys, key: large}, password: {name: keys, key: large}}", "more than 512 KiB"),
        (
            "authorization: {credentials: {name: keys, key: token}}, bearerTokenSecret: {name: keys, key: token}",
            "combined",
        ),
        ("authorization: {type: basic, credentials: {name: keys, key: token}}", "can't be Basic"),
        ("proxyUrl: 'http://admin:hunter2@a b'", "proxyUrl: must be a URL"),
        ("tlsConfig: {ca: {secret: {name: keys, key: password}}}", "ca: holds no usable PEM certificate"),
        ("tlsConfig: {cert: {secret: {name: keys, key: cert}}}", "keySecret: is required"),
    ] {
        assert_refused(endpoint(fields), expected);
    }
}

#[test]
fn a_client_key_must_match_its_certificate() {
    assert_eq!(first_job(&tls("cert", "key").unwrap())["tls_config"]["key"].as_str().unwrap().as_bytes(), KEYS["key"]);
    assert_refused(tls("cert", "other-key"), "does not belong to the certificate");
    assert_refused(tls("cert", "password"), "not a PEM private key");
    assert_refused(tls("key", "key"), "not a usable PEM certificate");
}

#[test]
fn without_a_cluster_references_are_taken_on_trust() {
    let compiled =
        endpoint("tlsConfig: {cert: {secret: {name: unchecked, key: a}}, keySecret: {name: unchecked, key: b}}");
    assert_eq!(compiled.unwrap().jobs().len(), 1);
}

#[test]
fn text_that_looks_like_the_placeholder_is_checked() {
    let (selector, context) = ("{name: keys, key: placeholder}", Cluster::default());
    assert_refused(endpoint(&format!("tlsConfig: {{ca: {{configMap: {selector}}}}}")), "no usable PEM certificate");
    let identity =
        |cert: &str, key: &str| endpoint(&format!("tlsConfig: {{cert: {{secret: {cert}}}, keySecret: {key}}}"));
    assert_refused(identity(selector, "{name: keys, key: key}"), "not a usable PEM certificate");
    assert_refused(identity("{name: keys, key: cert}", selector), "not a PEM private key");
    let waived = Context { is_lenient: true, ..context.context(false) };
    let by_hand = compile_additional(b"- {job_name: a, tls_config: {ca: <unchecked>}}", &waived);
    assert!(by_hand.unwrap().jobs().is_empty());
}

#[test]
fn files_need_file_access() {
    for spec in [
        "bearerTokenFile: /token",
        "tlsConfig: {caFile: /ca}",
        "authorization: {credentialsFile: /token}",
        "basicAuth: {passwordFile: /token}",
        "fileSDConfigs: [{files: [/a.json]}]",
        "httpSDConfigs: [{url: 'http://a', bearerTokenFile: /token}]",
    ] {
        let spec = value(spec).to_string();
        let compiled =
            |allowed| compile(MonitorKind::ScrapeConfig, "shop", "web", &spec, &Cluster::default().context(allowed));
        assert_refused(compiled(false), "monitors.fileAccessNamespaces");
        assert_eq!(compiled(true).unwrap().jobs().len(), 1);
    }
}

#[test]
fn remote_writes_become_native_entries() {
    let native =
        |entries| remote_write(value(entries).as_array().unwrap(), "w", "shop", &Cluster::default().context(false));
    let entries = "[{url: 'https://a/push', basicAuth: {password: {name: keys, key: password}}, queueConfig: {retryOnRateLimit: true}}]";
    let expected =
        "[{url: 'https://a/push', basic_auth: {password: hunter2}, queue_config: {retry_on_http_429: true}}]";
    assert_eq!(Value::from(native(entries).unwrap().entries), value(expected));
    assert_refused(
        native("[{url: 'http://a', name: a}, {url: 'http://b', name: a}]"),
        "w[1].name: \"a\" appears twice",
    );
    assert_refused(native("[{url: 'http://a'}, {url: 'http://a'}]"), "w[1].name: is required");
    assert_refused(native("[{url: 'http://a', bearerToken: hunter2}]"), "authorization.credentials");
    assert_refused(
        native("[{url: 'http://a', headers: {Authorization: hunter2}}]"),
        "sets the header Authorization itself",
    );
}
