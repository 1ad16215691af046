//! The ways in which a receiver notifies, as an AlertmanagerConfig has them.

use super::shapes::{
    host_and_port, no_template, plain_url, read_attributes, read_authorized, read_custom_fields, read_html, read_pairs,
    read_shared, read_threading, responder_type, url_or_template,
};
use crate::monitors::fields::{Config, Fields, Section};
use crate::monitors::http::check_web_url;
use crate::monitors::providers::{AWS_KEYS, IDENTITY, TLS};
use crate::monitors::references::Scope;
use crate::monitors::table::Rule::{AtLeastOne, AtMostOne, Borrows, Requires, Since};
use crate::monitors::table::Shape::{Choice, Count, Duration, File, Integer, Object, Objects, Own, Template, Texts};
use crate::monitors::table::When::{Contains, Set, Unset};
use crate::monitors::table::{Field, Rule, Table, field, flag, plain, secret, text};
use crate::syntax::version::Version;

pub struct Integration {
    /// Its list in a receiver.
    pub name: &'static str,
    pub table: Table,
    /// The fields that say where its requests go.
    pub addresses: &'static [&'static str],
    pub defaults: &'static [Global],
    /// Alertmanager uses these of `global` even where the integration has a credential of its own.
    pub overruling_files: &'static [&'static str],
}

/// A setting that Alertmanager takes from the platform's `global` where the integration has none of its `fields`.
pub struct Global {
    pub fields: &'static [&'static str],
    /// Any of them will do, and so will its twin that ends in `_file`.
    pub keys: &'static [&'static str],
    pub is_required: bool,
    pub is_secret: bool,
}

const fn setting(fields: &'static [&'static str], keys: &'static [&'static str]) -> Global {
    Global { fields, keys, is_required: true, is_secret: false }
}

const fn credential(fields: &'static [&'static str], keys: &'static [&'static str]) -> Global {
    Global { is_secret: true, ..setting(fields, keys) }
}

pub static INTEGRATIONS: [Integration; 15] = [
    DISCORD, EMAIL, MSTEAMS, MSTEAMS_V2, OPSGENIE, PAGERDUTY, PUSHOVER, ROCKETCHAT, SLACK, SNS, TELEGRAM, VICTOROPS,
    WEBEX, WEBHOOK, WECHAT,
];

pub fn read(receiver: &mut Fields, scope: &Scope) -> Config {
    let mut out = Config::new();
    for Integration { name, table, .. } in &INTEGRATIONS {
        out.put(name, receiver.objects(name, |config| table.read(config, scope)));
    }
    out
}

const fn template(name: &'static str) -> Field {
    field(name, Template)
}

const fn url(name: &'static str) -> Field {
    text(name).checked(check_web_url)
}

const fn secret_url(name: &'static str) -> Field {
    secret(name).checked(plain_url)
}

/// Alertmanager expands it as a template.
const fn expanded_secret(name: &'static str) -> Field {
    secret(name).checked(no_template)
}

const fn pairs(name: &'static str) -> Field {
    field(name, Own(read_pairs))
}

const fn over_http(
    name: &'static str,
    addresses: &'static [&'static str],
    fields: &'static [Field],
    rules: &'static [Rule],
) -> Integration {
    Integration {
        name,
        table: Table { shared: Some(read_shared), fields, rules },
        addresses,
        defaults: &[],
        overruling_files: &[],
    }
}

const API_URL: Field = url("apiURL");
const TITLE: Field = template("title");
const TEXT: Field = template("text");
const MESSAGE: Field = template("message");

const DISCORD: Integration = over_http(
    "discordConfigs",
    &["apiURL"],
    &[
        secret_url("apiURL").key("webhook_url").required(),
        TITLE,
        MESSAGE,
        template("content"),
        text("username"),
        url("avatarURL"),
    ],
    &[],
);

const EMAIL: Integration = Integration {
    name: "emailConfigs",
    table: plain(&[
        flag("sendResolved"),
        template("to").required(),
        template("from"),
        text("hello"),
        text("smarthost").checked(host_and_port),
        text("authUsername"),
        secret("authPassword"),
        secret("authSecret"),
        text("authIdentity"),
        pairs("headers"),
        field("html", Own(read_html)),
        TEXT,
        flag("requireTLS"),
        flag("forceImplicitTLS").since(0, 31),
        field("threading", Own(read_threading)).since(0, 30),
        TLS,
    ]),
    addresses: &["smarthost"],
    defaults: &[
        setting(&["smarthost"], &["smtp_smarthost"]),
        setting(&["from"], &["smtp_from"]),
        Global { is_required: false, ..credential(&["authPassword"], &["smtp_auth_password"]) },
        Global { is_required: false, ..credential(&["authSecret"], &["smtp_auth_secret"]) },
    ],
    overruling_files: &["smtp_auth_secret_file"],
};

const MSTEAMS: Integration = over_http(
    "msteamsConfigs",
    &["webhookUrl"],
    &[secret_url("webhookUrl").required(), TITLE, template("summary"), TEXT],
    &[],
);

const MSTEAMS_V2: Integration =
    over_http("msteamsv2Configs", &["webhookURL"], &[secret_url("webhookURL").required(), TITLE, TEXT], &[]);

const RESPONDER: Table = Table {
    shared: None,
    fields: &[
        template("id"),
        template("name"),
        template("username"),
        template("type").required().checked(responder_type),
    ],
    rules: &[AtLeastOne(&["id", "name", "username"])],
};

const OPSGENIE: Integration = Integration {
    defaults: &[credential(&["apiKey"], &["opsgenie_api_key"])],
    ..over_http(
        "opsgenieConfigs",
        &["apiURL"],
        &[
            expanded_secret("apiKey"),
            API_URL,
            MESSAGE,
            template("description"),
            template("source"),
            template("tags"),
            template("note"),
            template("priority"),
            template("entity"),
            template("actions"),
            flag("updateAlerts"),
            pairs("details"),
            field("responders", Objects(&RESPONDER)),
        ],
        &[],
    )
};

const PAGERDUTY: Integration = over_http(
    "pagerdutyConfigs",
    &["url"],
    &[
        expanded_secret("routingKey"),
        expanded_secret("serviceKey"),
        url("url"),
        template("client"),
        template("clientURL"),
        template("description"),
        template("severity"),
        template("source"),
        template("class"),
        template("group"),
        template("component"),
        pairs("details"),
        field("pagerDutyImageConfigs", Objects(&plain(&[template("src"), template("href"), template("alt")])))
            .key("images"),
        field("pagerDutyLinkConfigs", Objects(&plain(&[template("href"), template("alt").key("text")]))).key("links"),
        field("timeout", Duration).since(0, 30),
    ],
    &[AtLeastOne(&["routingKey", "serviceKey"])],
);

const PUSHOVER: Integration = over_http(
    "pushoverConfigs",
    &[],
    &[
        expanded_secret("userKey"),
        field("userKeyFile", File),
        expanded_secret("token"),
        field("tokenFile", File),
        TITLE,
        MESSAGE,
        template("url"),
        template("urlTitle"),
        template("device"),
        template("sound"),
        template("priority"),
        field("ttl", Duration),
        field("retry", Duration),
        field("expire", Duration),
        flag("html"),
        flag("monospace").since(0, 29),
    ],
    &[
        AtLeastOne(&["userKey", "userKeyFile"]),
        AtMostOne(&["userKey", "userKeyFile"]),
        AtLeastOne(&["token", "tokenFile"]),
        AtMostOne(&["token", "tokenFile"]),
        AtMostOne(&["html", "monospace"]),
    ],
);

const ROCKETCHAT: Integration = Integration {
    overruling_files: &["rocketchat_token_file", "rocketchat_token_id_file"],
    ..over_http(
        "rocketchatConfigs",
        &["apiURL"],
        &[
            API_URL,
            secret("token").required(),
            secret("tokenID").required(),
            template("channel"),
            template("color"),
            template("emoji"),
            template("iconURL"),
            TITLE,
            template("titleLink"),
            TEXT,
            template("imageURL"),
            template("thumbURL"),
            flag("shortFields"),
            flag("linkNames"),
            field("fields", Objects(&plain(&[TITLE, template("value"), flag("short")]))),
            field("actions", Objects(&plain(&[TEXT, template("url"), template("msg")]))),
        ],
        &[],
    )
};

const SLACK_ACTION: Table = Table {
    shared: None,
    fields: &[
        template("type").required(),
        TEXT.required(),
        template("url"),
        template("style"),
        template("name"),
        template("value"),
        field("confirm", Object(&plain(&[TEXT.required(), TITLE, template("okText"), template("dismissText")]))),
    ],
    rules: &[AtLeastOne(&["url", "name"])],
};

const SLACK: Integration = Integration {
    defaults: &[credential(&["apiURL"], &["slack_api_url", "slack_app_token"])],
    ..over_http(
        "slackConfigs",
        &["apiURL"],
        &[
            secret_url("apiURL"),
            template("channel"),
            template("username"),
            template("color"),
            TITLE,
            template("titleLink"),
            template("pretext"),
            TEXT,
            template("messageText").since(0, 31),
            template("footer"),
            template("fallback"),
            template("callbackId"),
            template("iconEmoji"),
            template("iconURL"),
            template("imageURL"),
            template("thumbURL"),
            flag("shortFields"),
            flag("linkNames"),
            flag("updateMessage").since(0, 32),
            field("mrkdwnIn", Texts),
            field("fields", Objects(&plain(&[TITLE.required(), template("value").required(), flag("short")]))),
            field("actions", Objects(&SLACK_ACTION)),
            field("timeout", Duration).since(0, 30),
        ],
        &[Requires(Set("updateMessage"), &["apiURL"])],
    )
};

const SIGV4: Table = Table {
    shared: None,
    fields: &[
        text("region"),
        secret("accessKey"),
        secret("secretKey"),
        text("profile"),
        text("roleArn"),
        text("externalId").since(0, 33),
        flag("useFIPSSTSEndpoint").key("use_fips_sts_endpoint"),
    ],
    rules: &[AWS_KEYS[0], AWS_KEYS[1], AWS_KEYS[2], Requires(Set("externalId"), &["roleArn"])],
};

const SNS_TARGETS: &[&str] = &["topicARN", "targetARN", "phoneNumber"];

const SNS: Integration = over_http(
    "snsConfigs",
    &["apiURL"],
    &[
        template("apiURL"),
        field("sigv4", Object(&SIGV4)),
        template("topicARN"),
        template("targetARN"),
        template("phoneNumber"),
        template("subject"),
        MESSAGE,
        field("attributes", Own(read_attributes)),
        flag("useAWSHTTPClient").key("use_aws_http_client").since(0, 33),
    ],
    &[AtLeastOne(SNS_TARGETS), AtMostOne(SNS_TARGETS), Borrows(Unset("sigv4"), IDENTITY)],
);

const TELEGRAM: Integration = Integration {
    defaults: &[credential(&["botToken", "botTokenFile"], &["telegram_bot_token"])],
    ..over_http(
        "telegramConfigs",
        &["apiURL"],
        &[
            API_URL,
            secret("botToken"),
            field("botTokenFile", File),
            field("chatID", Integer).required(),
            field("messageThreadID", Integer),
            MESSAGE,
            flag("disableNotifications"),
            field("parseMode", Choice(&[("MarkdownV2", "MarkdownV2"), ("Markdown", "Markdown"), ("HTML", "HTML")])),
        ],
        &[AtMostOne(&["botToken", "botTokenFile"])],
    )
};

const VICTOROPS: Integration = Integration {
    defaults: &[credential(&["apiKey"], &["victorops_api_key"])],
    ..over_http(
        "victoropsConfigs",
        &["apiUrl"],
        &[
            secret("apiKey"),
            url("apiUrl"),
            template("routingKey").required(),
            template("messageType"),
            template("entityDisplayName"),
            template("stateMessage"),
            template("monitoringTool"),
            field("customFields", Own(read_custom_fields)),
        ],
        &[],
    )
};

const WEBEX: Integration = Integration {
    name: "webexConfigs",
    table: Table {
        shared: Some(read_authorized),
        fields: &[API_URL, template("roomID").required(), MESSAGE],
        rules: &[],
    },
    addresses: &["apiURL"],
    defaults: &[],
    overruling_files: &[],
};

const WEBHOOK: Integration = over_http(
    "webhookConfigs",
    &["url"],
    &[
        template("url").checked(url_or_template),
        // It wins over the other, as it does for prometheus-operator.
        secret_url("urlSecret").key("url"),
        field("maxAlerts", Count),
        field("timeout", Duration),
        template("payload").since(0, 32),
    ],
    &[AtLeastOne(&["url", "urlSecret"]), Since(Contains("url", "{{"), Version::new(0, 31, 0))],
);

const WECHAT: Integration = Integration {
    defaults: &[credential(&["apiSecret"], &["wechat_api_secret"]), setting(&["corpID"], &["wechat_api_corp_id"])],
    ..over_http(
        "wechatConfigs",
        &["apiURL"],
        &[
            secret("apiSecret"),
            API_URL,
            template("corpID"),
            template("agentID"),
            template("toUser"),
            template("toParty"),
            template("toTag"),
            MESSAGE,
            field("messageType", Choice(&[("text", "text"), ("markdown", "markdown")])),
        ],
        &[],
    )
};
