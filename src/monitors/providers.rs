//! The kinds of discovery that ask a cloud or a registry, as a ScrapeConfig has them.

use serde_json::Value;

use super::azure::is_uuid;
use super::fields::Fields;
use super::http;
use super::references::Scope;
use super::table::Rule::{AtMostOne, Borrows, Requires, Since};
use super::table::Shape::{Choice, Duration, Map, Objects, Own, Port, Texts};
use super::table::When::{Always, Contains, Is, Set, Unset};
use super::table::{Field, Rule, Table, field, flag, plain, secret, text};
use crate::syntax::version::Version;

/// Each one's field in a ScrapeConfig, and its key in Prometheus's config.
pub const PROVIDERS: [(&str, &str, Table); 18] = [
    ("azureSDConfigs", "azure_sd_configs", AZURE),
    ("consulSDConfigs", "consul_sd_configs", CONSUL),
    ("digitalOceanSDConfigs", "digitalocean_sd_configs", over_http(&[PORT, REFRESH], &[])),
    ("dockerSDConfigs", "docker_sd_configs", DOCKER),
    ("dockerSwarmSDConfigs", "dockerswarm_sd_configs", DOCKER_SWARM),
    ("ec2SDConfigs", "ec2_sd_configs", EC2),
    ("eurekaSDConfigs", "eureka_sd_configs", over_http(&[SERVER, REFRESH], &[])),
    ("gceSDConfigs", "gce_sd_configs", GCE),
    ("hetznerSDConfigs", "hetzner_sd_configs", HETZNER),
    ("ionosSDConfigs", "ionos_sd_configs", IONOS),
    ("kumaSDConfigs", "kuma_sd_configs", KUMA),
    ("lightSailSDConfigs", "lightsail_sd_configs", LIGHTSAIL),
    ("linodeSDConfigs", "linode_sd_configs", over_http(&[text("region"), TAG_SEPARATOR, PORT, REFRESH], &[])),
    ("nomadSDConfigs", "nomad_sd_configs", NOMAD),
    ("openstackSDConfigs", "openstack_sd_configs", OPENSTACK),
    ("ovhcloudSDConfigs", "ovhcloud_sd_configs", OVHCLOUD),
    ("puppetDBSDConfigs", "puppetdb_sd_configs", PUPPETDB),
    ("scalewaySDConfigs", "scaleway_sd_configs", SCALEWAY),
];

pub const IDENTITY: &str = "cloud identity";

const PORT: Field = field("port", Port);
const REFRESH: Field = field("refreshInterval", Duration);
const TAG_SEPARATOR: Field = text("tagSeparator");
const SERVER: Field = text("server").required().checked(http::check_web_url);
const FILTERS: Field = field("filters", Objects(&plain(&[text("name").required(), field("values", Texts).required()])));

const fn over_http(fields: &'static [Field], rules: &'static [Rule]) -> Table {
    Table { shared: Some(http::client), fields, rules }
}

const AZURE: Table = over_http(
    &[
        field(
            "authenticationMethod",
            Choice(&[
                ("OAuth", "OAuth"),
                ("ManagedIdentity", "ManagedIdentity"),
                ("SDK", "SDK"),
                ("WorkloadIdentity", "WorkloadIdentity"),
            ]),
        ),
        text("environment"),
        text("subscriptionID").required(),
        text("tenantID"),
        text("clientID"),
        secret("clientSecret"),
        text("resourceGroup"),
        PORT,
        REFRESH,
    ],
    &[
        Requires(Is("authenticationMethod", &["", "OAuth"]), &["tenantID", "clientID", "clientSecret"]),
        Borrows(Is("authenticationMethod", &["ManagedIdentity", "SDK", "WorkloadIdentity"]), IDENTITY),
        Since(Is("authenticationMethod", &["WorkloadIdentity"]), Version::new(3, 11, 0)),
    ],
);

const CONSUL: Table = over_http(
    &[
        text("server").required().checked(consul_server),
        field("scheme", Choice(&[("http", "http"), ("https", "https")])),
        text("pathPrefix"),
        secret("tokenRef").key("token"),
        text("datacenter"),
        text("namespace"),
        text("partition"),
        field("services", Texts),
        field("tags", Texts),
        TAG_SEPARATOR,
        field("nodeMeta", Map),
        text("filter"),
        text("healthFilter").since(3, 12),
        flag("allowStale"),
        REFRESH,
    ],
    &[AtMostOne(&["tokenRef", "authorization", "oauth2"])],
);

const DOCKER_HOST: Field = text("host").required().checked(docker_host);
const DOCKER_RULES: &[Rule] = &[Borrows(Contains("host", UNIX), "sockets")];
const UNIX: &str = "unix://";

const DOCKER: Table = over_http(
    &[DOCKER_HOST, text("hostNetworkingHost"), flag("matchFirstNetwork"), FILTERS, PORT, REFRESH],
    DOCKER_RULES,
);

const DOCKER_SWARM: Table = over_http(
    &[
        DOCKER_HOST,
        field("role", Choice(&[("Services", "services"), ("Tasks", "tasks"), ("Nodes", "nodes")])).required(),
        FILTERS,
        PORT,
        REFRESH,
    ],
    DOCKER_RULES,
);

/// Without it Prometheus asks the node's metadata service as it loads the config, and fails the reload off AWS.
const AWS_REGION: Field = text("region").required();
pub const AWS_KEYS: [Rule; 3] = [
    Requires(Set("accessKey"), &["secretKey"]),
    Requires(Set("secretKey"), &["accessKey"]),
    Borrows(Unset("accessKey"), IDENTITY),
];

const EC2: Table = over_http(
    &[AWS_REGION, secret("accessKey"), secret("secretKey"), text("roleARN"), FILTERS, PORT, REFRESH],
    &AWS_KEYS,
);

const LIGHTSAIL: Table = over_http(
    &[AWS_REGION, secret("accessKey"), secret("secretKey"), text("roleARN"), text("endpoint"), PORT, REFRESH],
    &AWS_KEYS,
);

const GCE: Table = Table {
    shared: None,
    fields: &[text("project").required(), text("zone").required(), text("filter"), TAG_SEPARATOR, PORT, REFRESH],
    rules: &[Borrows(Always, IDENTITY)],
};

const HETZNER: Table = over_http(
    &[
        field("role", Choice(&[("Hcloud", "hcloud"), ("Robot", "robot")])).required(),
        text("labelSelector"),
        PORT,
        REFRESH,
    ],
    &[],
);

const IONOS: Table = over_http(&[text("datacenterID").required(), PORT, REFRESH], &[]);

const KUMA: Table = over_http(&[SERVER, text("clientID"), field("fetchTimeout", Duration), REFRESH], &[]);

const NOMAD: Table =
    over_http(&[SERVER, text("namespace"), text("region"), TAG_SEPARATOR, flag("allowStale"), REFRESH], &[]);

const OPENSTACK: Table = Table {
    shared: None,
    fields: &[
        field(
            "role",
            Choice(&[("Instance", "instance"), ("Hypervisor", "hypervisor"), ("LoadBalancer", "loadbalancer")]),
        )
        .required(),
        text("region").required(),
        text("identityEndpoint").checked(http::check_web_url),
        text("username"),
        text("userid"),
        secret("password"),
        text("domainName"),
        text("domainID"),
        text("projectName"),
        text("projectID"),
        text("applicationCredentialName"),
        text("applicationCredentialId"),
        secret("applicationCredentialSecret"),
        flag("allTenants"),
        field("availability", Choice(&[("Public", "public"), ("Admin", "admin"), ("Internal", "internal")])),
        TLS,
        PORT,
        REFRESH,
    ],
    // Then the credentials come from the pod's environment.
    rules: &[Borrows(Unset("identityEndpoint"), IDENTITY)],
};

pub const TLS: Field = field("tlsConfig", Own(tls));

const OVHCLOUD: Table = plain(&[
    text("endpoint"),
    text("applicationKey").required(),
    secret("applicationSecret").required(),
    secret("consumerKey").required(),
    field("service", Choice(&[("VPS", "vps"), ("DedicatedServer", "dedicated_server")])).required(),
    REFRESH,
]);

const PUPPETDB: Table = over_http(
    &[
        text("url").required().checked(http::check_web_url),
        text("query").required(),
        flag("includeParameters"),
        PORT,
        REFRESH,
    ],
    &[],
);

/// Prometheus builds this one's client as it loads the config, and that checks the form of each value.
const SCALEWAY: Table = over_http(
    &[
        field("role", Choice(&[("Instance", "instance"), ("Baremetal", "baremetal")])).required(),
        text("projectID").required().checked(uuid),
        text("accessKey").required().checked(scaleway_key),
        secret("secretKey").required().checked(uuid),
        text("apiURL").checked(scaleway_url),
        text("zone").checked(scaleway_zone),
        text("nameFilter"),
        field("tagsFilter", Texts),
        PORT,
        REFRESH,
    ],
    &[],
);

fn tls(fields: &mut Fields, name: &str, scope: &Scope) -> Option<Value> {
    fields.object(name, |tls| http::read_tls(tls, scope).into())
}

fn require(is_valid: bool, form: &str) -> Result<(), String> {
    if is_valid { Ok(()) } else { Err(format!("must be {form}")) }
}

/// Consul's client would also take a socket's address here.
fn consul_server(text: &str) -> Result<(), String> {
    let host = text.strip_prefix("http://").or(text.strip_prefix("https://")).unwrap_or(text);
    require(http::is_host(host), "a host and port, such as consul:8500")
}

fn docker_host(text: &str) -> Result<(), String> {
    let is_plain = |path: &str| path.bytes().all(|b| b.is_ascii_alphanumeric() || b"/._-".contains(&b));
    match text.strip_prefix(UNIX) {
        Some(path) => require(path.starts_with('/') && is_plain(path), "a plain path after unix://"),
        None => http::check_url(text, &["http", "https", "tcp"]),
    }
}

fn uuid(text: &str) -> Result<(), String> {
    require(is_uuid(text), "a UUID")
}

fn scaleway_key(text: &str) -> Result<(), String> {
    let is_rest = |rest: &str| rest.len() == 17 && rest.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit());
    require(text.strip_prefix("SCW").is_some_and(is_rest), "SCW and 17 capital letters or digits")
}

fn scaleway_url(text: &str) -> Result<(), String> {
    http::check_web_url(text)?;
    require(!text.ends_with('/'), "a URL without a slash at its end")
}

fn scaleway_zone(text: &str) -> Result<(), String> {
    let is_word = |part: &str, length| part.len() == length && part.bytes().all(|b| b.is_ascii_lowercase());
    let is_zone = matches!(
        text.split('-').collect::<Vec<_>>()[..],
        [country, city, number] if is_word(country, 2) && is_word(city, 3) && matches!(number.as_bytes(), [b'1'..=b'9'])
    );
    require(is_zone, "a zone, such as fr-par-1")
}
