//! A loopback server that records what reaches it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Response, Uri};
use serde_json::Value;

pub struct Server {
    port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
    _runtime: tokio::runtime::Runtime,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With the query, as it was sent.
    pub path: String,
    pub body: String,
    pub at: Instant,
    /// How many came before it.
    pub number: usize,
    headers: HeaderMap,
}

#[derive(Clone)]
pub struct Answer {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
    delay: Duration,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

impl Answer {
    pub fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Vec::new(), delay: Duration::ZERO }
    }

    pub fn body(body: impl Into<Vec<u8>>) -> Self {
        Self::status(200).with_body(body)
    }

    pub fn json(value: Value) -> Self {
        Self::body(value.to_string()).header("content-type", "application/json")
    }

    /// Later than any test waits.
    pub fn never() -> Self {
        Self::status(200).after(Duration::from_hours(1))
    }

    pub fn with_body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }
}

impl Server {
    pub fn new(answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (log, answer) = (requests.clone(), Arc::new(answer));
        let handle = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let answer = {
                let mut log = log.lock().unwrap();
                let body = String::from_utf8_lossy(&body).into_owned();
                let request = Request {
                    method: method.to_string(),
                    path: uri.to_string(),
                    body,
                    at: Instant::now(),
                    number: log.len(),
                    headers,
                };
                answer(log.push_mut(request))
            };
            tokio::time::sleep(answer.delay).await;
            let response =
                answer.headers.iter().fold(Response::builder().status(answer.status), |response, (name, value)| {
                    response.header(*name, value)
                });
            response.body(axum::body::Body::from(answer.body)).unwrap()
        };
        runtime.spawn(async { axum::serve(listener, axum::Router::new().fallback(handle)).await });
        Self { port, requests, _runtime: runtime }
    }

    pub fn giving(body: impl Into<Vec<u8>>) -> Self {
        let answer = Answer::body(body);
        Self::new(move |_| answer.clone())
    }

    /// Answers every request with `{"id": 7}`.
    pub fn sink() -> Self {
        Self::new(|_| Answer::json(serde_json::json!({ "id": 7 })))
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// The settings of an `http` node that POSTs each item here.
    pub fn post(&self) -> String {
        format!("method = 'POST'\nurl = '{}'\njson = '{{{{ item }}}}'", self.url("/"))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// One field of each JSON body received.
    pub fn received(&self, field: &str) -> Value {
        self.requests().iter().map(|request| request.json()[field].clone()).collect()
    }
}
