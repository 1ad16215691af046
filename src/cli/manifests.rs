//! `narthex crds` and `narthex rbac`.

use super::output;
use crate::model::crd;
use crate::model::object::Object;
use crate::render::rbac;
use crate::syntax::yaml;

#[derive(clap::Args)]
pub struct Rbac {
    /// A namespace whose clusters the server runs. The ServiceAccount is in the first
    #[arg(short, long = "namespace", value_name = "NS", required = true)]
    namespaces: Vec<String>,
    /// The ServiceAccount's name
    #[arg(long, default_value = "narthex")]
    name: String,
}

pub fn crds() {
    print(&crd::definitions());
}

pub fn rbac(args: &Rbac) {
    print(&rbac::server_account(&args.name, &args.namespaces));
}

fn print(objects: &[Object]) {
    output::print(&objects.iter().map(|object| yaml::to_string(&object.json)).collect::<Vec<_>>().join("---\n"));
}
