//! A connection to PulseAudio, or to PipeWire through its PulseAudio service.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use libpulse_binding as pulse;
use pulse::callbacks::ListResult;
use pulse::context::subscribe::InterestMaskSet;
use pulse::context::{self, Context};
use pulse::mainloop::standard::Mainloop;
use pulse::operation::{self, Operation};
use pulse::time::MicroSeconds;

const PATIENCE: Duration = Duration::from_secs(10);
const CLIENT: &str = "Clean microphone";

#[derive(Clone, PartialEq)]
pub struct Device {
    /// A device that is plugged in again has a new one.
    pub index: u32,
    pub name: String,
    /// It records what an output plays.
    pub is_monitor: bool,
}

pub struct Server {
    pub context: Context,
    mainloop: Mainloop,
    has_changed: Rc<Cell<bool>>,
}

/// Collects what a callback of the server's is given.
struct Answers<T>(Rc<RefCell<Vec<T>>>);

impl<T> Answers<T> {
    fn add(&self, answer: T) {
        self.0.borrow_mut().push(answer);
    }

    fn add_listed<Item>(&self, listed: ListResult<Item>, pick: impl FnOnce(Item) -> Option<T>) {
        if let ListResult::Item(item) = listed {
            self.0.borrow_mut().extend(pick(item));
        }
    }
}

impl Server {
    pub fn connect() -> Result<Self> {
        let mainloop = Mainloop::new().context("out of memory")?;
        let context = Context::new(&mainloop, CLIENT).context("out of memory")?;
        let mut server = Self { context, mainloop, has_changed: Rc::default() };
        let connected = server.context.connect(None, context::FlagSet::NOAUTOSPAWN, None).map_err(anyhow::Error::from);
        connected
            .and_then(|()| server.wait(|context| context.get_state() == context::State::Ready))
            .context("no sound server answers; --mic needs PulseAudio, or PipeWire with pipewire-pulse")?;

        let has_changed = server.has_changed.clone();
        server.context.set_subscribe_callback(Some(Box::new(move |_, _, _| has_changed.set(true))));
        let interests = InterestMaskSet::SERVER | InterestMaskSet::SOURCE;
        server.ask::<(), _>(|context, _| context.subscribe(interests, drop))?;
        Ok(server)
    }

    /// Sends what is due, and handles what the server has sent.
    pub fn catch_up(&mut self) -> Result<()> {
        self.turn(Duration::ZERO)
    }

    /// The same, but waits a little if there is nothing.
    pub fn wait_a_moment(&mut self) -> Result<()> {
        self.turn(Duration::from_millis(100))
    }

    fn turn(&mut self, timeout: Duration) -> Result<()> {
        self.mainloop.prepare(Some(MicroSeconds(timeout.as_micros() as u64)))?;
        self.mainloop.poll()?;
        self.mainloop.dispatch()?;
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        match self.context.get_state() {
            context::State::Failed | context::State::Terminated => {
                bail!("the sound server has gone ({})", self.context.errno())
            }
            _ => Ok(()),
        }
    }

    pub fn wait(&mut self, is_done: impl Fn(&Context) -> bool) -> Result<()> {
        let start = Instant::now();
        while !is_done(&self.context) {
            ensure!(start.elapsed() < PATIENCE, "the sound server has not answered for {} s", PATIENCE.as_secs());
            self.wait_a_moment()?;
        }
        Ok(())
    }

    pub fn complete<F: ?Sized>(&mut self, operation: Operation<F>) -> Result<()> {
        self.wait(|_| operation.get_state() != operation::State::Running)
    }

    fn ask<T, F: ?Sized>(&mut self, question: impl FnOnce(&mut Context, Answers<T>) -> Operation<F>) -> Result<Vec<T>> {
        // The bindings panic on a dead connection.
        self.check()?;
        let answers = Rc::default();
        let operation = question(&mut self.context, Answers(Rc::clone(&answers)));
        self.complete(operation)?;
        Ok(answers.take())
    }

    /// Whether a source or a default has changed since the last call.
    pub fn has_changed(&self) -> bool {
        self.has_changed.take()
    }

    pub fn sources(&mut self) -> Result<Vec<Device>> {
        self.ask(|context, answers| {
            context.introspect().get_source_info_list(move |listed| {
                answers.add_listed(listed, |source| {
                    let (name, is_monitor) = (source.name.as_deref()?.into(), source.monitor_of_sink.is_some());
                    Some(Device { index: source.index, name, is_monitor })
                });
            })
        })
    }

    pub fn default_source(&mut self) -> Result<Option<String>> {
        let names = self.ask(|context, answers| {
            let introspector = context.introspect();
            introspector.get_server_info(move |info| answers.add(info.default_source_name.as_deref().map(String::from)))
        })?;
        Ok(names.into_iter().flatten().next())
    }

    /// Whether another `clean-speech --mic` connected before this one.
    pub fn has_earlier_twin(&mut self) -> Result<bool> {
        let own = self.context.get_index();
        let twins = self.ask(|context, answers| {
            context.introspect().get_client_info_list(move |listed| {
                answers.add_listed(listed, |client| (client.name.as_deref()? == CLIENT).then_some(client.index));
            })
        })?;
        Ok(twins.into_iter().any(|index| Some(index) < own))
    }

    pub fn load(&mut self, module: &str, arguments: &str) -> Result<()> {
        let indices = self
            .ask(|context, answers| context.introspect().load_module(module, arguments, move |it| answers.add(it)))?;
        let is_loaded = indices.iter().any(|&index| index != pulse::def::INVALID_INDEX);
        is_loaded.then_some(()).ok_or_else(|| anyhow!("the sound server refuses {module} ({})", self.context.errno()))
    }

    /// Unloads each module that was loaded with this `argument` among its own.
    pub fn unload(&mut self, argument: String) -> Result<()> {
        let indices = self.ask(|context, answers| {
            context.introspect().get_module_info_list(move |listed| {
                answers.add_listed(listed, |module| {
                    module.argument.as_deref()?.split(' ').any(|given| given == argument).then_some(module.index)
                });
            })
        })?;
        for index in indices {
            self.ask::<(), _>(|context, _| context.introspect().unload_module(index, drop))?;
        }
        Ok(())
    }
}
