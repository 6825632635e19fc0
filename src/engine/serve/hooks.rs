//! The webhook port. It serves `/hooks/<path>` and nothing else, so a tunnel to it exposes nothing else.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{ConnectInfo, Request, State};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures::StreamExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::{Semaphore, oneshot};

use super::dispatch::Listener;
use super::{Live, Server};
use crate::prepared::Prepared;
use crate::runner::Job;
use crate::store::Purpose;
use crate::store::hosted::Cause;
use crate::{Answer, Delivery, Hook, Trigger};

/// How many kilobytes of one webhook's bodies may be on their way in at once.
const KILOBYTES_IN_FLIGHT: usize = 256_000;
const SLOWEST_CHUNK: Duration = Duration::from_secs(30);
const LAST_ANSWERS: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Routes(HashMap<String, Vec<Arc<Route>>>);

struct Route {
    live: Arc<Live>,
    node: usize,
    hook: Arc<dyn Hook>,
    /// A `respond` node follows it.
    waits_for_response: bool,
    only_answers: bool,
    room: Semaphore,
}

impl Routes {
    pub fn replace(&mut self, old: Option<&Arc<Live>>, new: Option<&Arc<Live>>) {
        if let Some(old) = old {
            self.0.values_mut().for_each(|routes| routes.retain(|route| !Arc::ptr_eq(&route.live, old)));
            self.0.retain(|_, routes| !routes.is_empty());
        }
        let Some(live) = new else { return };
        for (node, trigger) in live.prepared.plan.triggers() {
            if let Trigger::Hook(hook) = trigger {
                let waits_for_response =
                    live.prepared.plan.reached_from(node).iter().any(|(_, step)| step.answers_webhook);
                let only_answers = super::at_once::only_answers(&live.prepared.plan, node);
                let room = Semaphore::new(KILOBYTES_IN_FLIGHT.max(hook.max_bytes() / 500));
                self.0.entry(hook.path().to_owned()).or_default().push(
                    Route { live: live.clone(), node, hook: hook.clone(), waits_for_response, only_answers, room }
                        .into(),
                );
            }
        }
    }

    fn find(&self, method: &str, path: &str) -> Result<Arc<Route>, Answer> {
        let routes = path.strip_prefix("/hooks/").and_then(|path| self.0.get(path.trim_end_matches('/')));
        let routes = routes.ok_or_else(|| Answer::refusal(404, "there is no webhook at this path"))?;
        routes.iter().find(|route| route.hook.method() == method).cloned().ok_or_else(|| {
            let allowed = routes.iter().map(|route| route.hook.method()).collect::<Vec<_>>().join(", ");
            Answer::refusal(405, format!("this webhook takes {allowed}")).with_header("Allow", &allowed)
        })
    }
}

impl Server {
    /// The port for `flow`'s webhooks, unless it is open already.
    pub(super) fn bind(&self, flow: &Prepared) -> Result<Option<TcpListener>, String> {
        let (mut bound, address) = (self.address.lock(), self.wanted_address);
        if bound.is_some() {
            return Ok(None);
        }
        let bind = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // So that a restart need not wait for the last one's connections to time out.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            socket.listen(4096)
        };
        let listener = bind().map_err(|error| {
            let why = if error.kind() == std::io::ErrorKind::AddrInUse {
                "another program is using that port".into()
            } else {
                error.to_string()
            };
            format!(
                "cannot listen on {address} for the webhooks of {}: {why}; choose another with `tadka serve --port`",
                flow.sources.root.display()
            )
        })?;
        *bound = listener.local_addr().ok();
        Ok(Some(listener))
    }

    pub(super) fn listen(self: &Arc<Self>, listener: Option<TcpListener>) {
        let Some(listener) = listener else { return };
        let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
        let service = axum::handler::Handler::with_state(receive, self.clone())
            .into_make_service_with_connect_info::<SocketAddr>();
        let stopping = self.stopping.clone();
        self.tasks.spawn(async move {
            tokio::select! {
                _ = axum::serve(listener, service).with_graceful_shutdown(stopping.clone().cancelled_owned()) => {}
                () = async { stopping.cancelled().await; tokio::time::sleep(LAST_ANSWERS).await } => {}
            }
        });
    }

    async fn deliver(self: &Arc<Self>, peer: SocketAddr, request: Request) -> Result<Answer, Answer> {
        let (head, body) = request.into_parts();
        let route = self.routes.read().find(head.method.as_str(), head.uri.path())?;
        let Route { live, node, hook, .. } = &*route;
        let secrets = live.prepared.secrets(self.engine.secrets()).map_err(|missing| {
            self.note_failing(live, *node, Some(missing.to_string()));
            busy("the flow cannot run; the host's log says why")
        })?;
        let delivery = Delivery {
            head: &head,
            peer: peer.ip(),
            secret: hook.secret().and_then(|name| secrets.value(name)),
            now: self.engine.clock().now(),
        };
        hook.screen(&delivery)?;
        if live.lane.is_full() || self.stopping.is_cancelled() {
            return Err(busy("this flow's queue is full"));
        }
        let (bytes, _room) = read(body, &route).await?;
        let admitted = hook.admit(&delivery, bytes.into()).await?;
        let input = vec![admitted.item].into();
        // A delivery id is a promise to run once, and a failing disk must refuse new work.
        if route.only_answers
            && admitted.id.is_none()
            && self.engine.store.is_sound()
            && let Ok(turn) = live.lane.turns.clone().try_acquire_owned()
        {
            let job =
                Job::new(live.prepared.clone(), secrets.clone(), Some(*node), input, delivery.now, Purpose::Afterwards);
            return self.answer_at_once(job, turn).await.ok_or_else(failed);
        }
        let (sender, answer) = oneshot::channel();
        let (cause, listener) = match route.waits_for_response {
            true => (Cause::Request(admitted.id), Listener::Response(sender)),
            false => (Cause::Delivery(admitted.id), Listener::Receipt(sender)),
        };
        self.fire(live.clone(), *node, input, cause, listener);
        answer.await.map_err(|_| failed())
    }
}

async fn receive(
    State(server): State<Arc<Server>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
) -> Response {
    let (Ok(answer) | Err(answer)) = server.deliver(peer, request).await;
    let response = answer
        .headers
        .iter()
        .fold(Response::builder().status(answer.status), |response, (name, value)| response.header(name, value));
    response
        .body(Body::from(answer.body))
        .unwrap_or_else(|_| axum::http::StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

/// A body that says that it is too large is refused unread, and any other as soon as it proves to be.
async fn read(body: Body, route: &Route) -> Result<(Vec<u8>, Vec<tokio::sync::SemaphorePermit<'_>>), Answer> {
    let most = route.hook.max_bytes();
    let too_large = || {
        Answer::refusal(
            413,
            format!("the body is larger than this webhook's limit of {}", tadka_flow::size(most as u64)),
        )
    };
    if body.size_hint().lower() > most as u64 {
        return Err(too_large());
    }
    // Pages that no byte arrives for are never touched.
    let expected = body.size_hint().lower() as usize;
    let (mut bytes, mut room, mut chunks) = (Vec::with_capacity(expected), Vec::new(), body.into_data_stream());
    while let Some(chunk) = tokio::time::timeout(SLOWEST_CHUNK, chunks.next())
        .await
        .map_err(|_| Answer::refusal(408, "the body came too slowly"))?
    {
        let chunk = chunk.map_err(|_| Answer::refusal(400, "the body was cut off"))?;
        if bytes.len() + chunk.len() > most {
            return Err(too_large());
        }
        if let kilobytes @ 1.. = (chunk.len() / 1000) as u32 {
            room.push(
                route
                    .room
                    .try_acquire_many(kilobytes)
                    .map_err(|_| busy("too many large bodies are arriving at once"))?,
            );
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, room))
}

fn failed() -> Answer {
    Answer::refusal(500, "the run failed")
}

pub(super) fn busy(why: &str) -> Answer {
    Answer::refusal(503, why).with_header("Retry-After", "5")
}
