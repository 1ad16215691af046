//! The routes, as the RPCs' `route` options give them.

use std::sync::LazyLock;

use http::Method;
use prost_reflect::MethodDescriptor;

use crate::api::convert::POOL;

pub struct Route {
    pub method: Method,
    /// With `{field}` for each part that is a field of the request.
    pub path: String,
    pub rpc: MethodDescriptor,
}

#[derive(Debug, PartialEq)]
pub enum Missing {
    Path,
    Method { allowed: String },
}

pub static ROUTES: LazyLock<Vec<Route>> =
    LazyLock::new(|| POOL.services().flat_map(|service| Vec::from_iter(service.methods())).flat_map(of).collect());

fn of(rpc: MethodDescriptor) -> Vec<Route> {
    let Some(option) = POOL.get_extension_by_name("narthex.v1.route") else { return Vec::new() };
    let route = |text: &prost_reflect::Value| {
        let (method, path) = text.as_str()?.split_once(' ')?;
        Some(Route { method: method.parse().ok()?, path: path.to_owned(), rpc: rpc.clone() })
    };
    rpc.options().get_extension(&option).as_list().unwrap_or_default().iter().filter_map(route).collect()
}

/// As `package.Service/Method`.
pub fn grpc_name(rpc: &MethodDescriptor) -> String {
    format!("{}/{}", rpc.parent_service().full_name(), rpc.name())
}

pub fn find(method: &Method, path: &str) -> Result<&'static Route, Missing> {
    let fitting = || ROUTES.iter().filter(|route| route.fits(path));
    fitting().find(|route| route.method == method).ok_or_else(|| {
        match Vec::from_iter(fitting().map(|route| route.method.as_str())).join(", ") {
            allowed if allowed.is_empty() => Missing::Path,
            allowed => Missing::Method { allowed },
        }
    })
}

fn field_in(part: &str) -> Option<&str> {
    part.strip_prefix('{')?.strip_suffix('}')
}

impl Route {
    pub fn has_body(&self) -> bool {
        [Method::POST, Method::PATCH].contains(&self.method)
    }

    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.path.split('/').filter_map(field_in)
    }

    /// Each field with its part of a path that fits, still encoded.
    pub fn values<'a>(&'a self, path: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.path.split('/').zip(path.split('/')).filter_map(|(own, given)| Some((field_in(own)?, given)))
    }

    /// An empty part doesn't fit: it would mean the default cluster, as after a script's unset variable.
    fn fits(&self, path: &str) -> bool {
        let fits = |(own, given): (&str, &str)| if field_in(own).is_some() { !given.is_empty() } else { own == given };
        self.path.split('/').count() == path.split('/').count() && self.path.split('/').zip(path.split('/')).all(fits)
    }
}

#[cfg(test)]
mod tests {
    use prost_reflect::Kind;

    use super::*;

    #[test]
    fn every_rpc_has_a_route_that_reaches_it_and_can_carry_its_fields() {
        for rpc in POOL.get_service_by_name("narthex.v1.Monitoring").unwrap().methods() {
            assert!(ROUTES.iter().any(|route| route.rpc == rpc), "{}", rpc.name());
        }
        for route in &*ROUTES {
            assert_eq!(find(&route.method, &route.path).map(|found| found.rpc.name()), Ok(route.rpc.name()));
            let input = route.rpc.input();
            assert!(route.fields().all(|name| input.get_field_by_name(name).unwrap().kind() == Kind::String));
            assert!(route.has_body() || input.fields().all(|field| field.kind().as_message().is_none()));
        }
    }

    #[test]
    fn a_wrong_method_is_told_the_right_ones() {
        let missing = |path| find(&Method::PUT, path).err();
        let allowed = "GET, PATCH, DELETE".into();
        assert_eq!(missing("/v1/namespaces/a/clusters/b"), Some(Missing::Method { allowed }));
        assert_eq!(missing("/v1/namespaces/a/clusters/"), Some(Missing::Path));
    }
}
